package format_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
)

// unpacked returns the files that a split gets, and then any error.
func unpacked(t *testing.T, f format.Format, archive string) (got string) {
	ex := route.NewExchange([]byte(archive))
	err := f.Unmarshal(t.Context(), ex)
	if err == nil {
		err = processors.Splitter{Parts: testenv.Must(lang.Simple("${body}")), Streaming: true, Steps: route.ProcessorFunc(func(_ context.Context, part *route.Exchange) error {
			got += fmt.Sprintf("%s=%s ", part.Headers.Get(route.FileNameHeader), part.Text())
			return nil
		})}.Process(t.Context(), ex)
	}
	if err != nil && (!route.IsPermanent(err) || ex.Text() != archive) {
		t.Errorf("%v would be retried, or its dead letter has another body", err)
	}
	return got + fmt.Sprint(err)
}

func TestArchivesGoToAndFromPythonsOwn(t *testing.T) {
	dir, each := t.TempDir(), format.Archive{Each: true, KeepPath: true}
	for name, f := range map[string]format.Format{"zip": format.Zip{Archive: each}, "tar": format.Tar{Archive: each}} {
		ex := route.NewExchange([]byte("a,b"))
		ex.Headers.Set(route.FileNameHeader, "in/año.csv")
		if testenv.Check(t, f.Marshal(t.Context(), ex)); ex.Headers.Get(route.FileNameHeader) != "in/año.csv."+name {
			t.Errorf("it is named %v", ex.Headers)
		}
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "ours."+name), ex.Body(), 0o600))
		testenv.Run(t, dir, nil, testenv.Tool(t, "python3"), "-c", "import shutil,sys; k=sys.argv[1]; shutil.unpack_archive('ours.'+k, k); open(k+'/z','w'); shutil.make_archive('theirs', k, k)", name)
		if got := unpacked(t, f, string(testenv.Must(os.ReadFile(filepath.Join(dir, "theirs."+name))))); len(got) != len("in/año.csv=a,b z= <nil>") || !strings.Contains(got, "in/año.csv=a,b ") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func zipOf(last zip.FileHeader, content string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	testenv.Must(fmt.Fprint(testenv.Must(w.Create("first")), "one"))
	testenv.Must(fmt.Fprint(testenv.Must(w.CreateHeader(&last)), content))
	testenv.Must(0, w.Close())
	return out.String()
}

func TestABrokenArchiveFailsBeforeAnyFileIsRouted(t *testing.T) {
	var tarred bytes.Buffer
	w := tar.NewWriter(&tarred)
	testenv.Check(t, w.WriteHeader(&tar.Header{Name: "first", Size: 1}))
	testenv.Must(w.Write([]byte("1")))
	testenv.Check(t, w.WriteHeader(&tar.Header{Name: "SECRET", Typeflag: tar.TypeLink, Linkname: "first"}))
	link, plain := zip.FileHeader{Name: "SECRET"}, zip.FileHeader{Name: "SECRET"}
	link.SetMode(fs.ModeSymlink)
	zips, tars := format.Zip{Archive: format.Archive{Each: true, MaxSize: 1000}}, format.Tar{Archive: format.Archive{Each: true}}
	for _, c := range []struct {
		format.Format
		archive, want string
	}{
		{zips, zipOf(zip.FileHeader{Name: "a\\\xa4.txt", NonUTF8: true}, "two"), "first=one a/ñ.txt=two <nil>"},
		{zips, zipOf(zip.FileHeader{Name: "a/../../SECRET"}, ""), "body: zip archive, entry 2: its name would lead out of the folder"},
		{zips, zipOf(zip.FileHeader{Name: `C:\SECRET`}, ""), "body: zip archive, entry 2: its name would lead out of the folder"},
		{zips, zipOf(link, "/etc"), "body: zip archive, entry 2: it is a link or a device"},
		{zips, zipOf(zip.FileHeader{Name: "SECRET", Flags: 1}, "x"), "body: zip archive, entry 2: it is encrypted"},
		{zips, strings.Replace(zipOf(plain, "two"), "two", "too", 1), "body: zip archive, entry 2: its checksum is wrong"},
		{zips, zipOf(plain, strings.Repeat("x", 998)), "body: zip archive, entry 2: the archive unpacks to more than 1000 bytes; see maxDecompressedSize"},
		{zips, zipOf(plain, "two")[:100], "body: zip archive, entry 1: it is damaged, cut short, or of another format"},
		{format.Zip{}, zipOf(plain, "two"), "body: the zip archive has more than one file; set usingIterator, and split it"},
		{format.Zip{}, zipOf(zip.FileHeader{Name: "b", Method: zip.Deflate}, strings.Repeat("x", 64<<20+1)), "body: zip archive, entry 2: it unpacks to more than the limit of 67108864 bytes for a message"},
		{tars, tarred.String(), "body: tar archive, entry 2: it is a link or a device"},
		{tars, tarred.String()[:1024], "body: tar archive, entry 2: it is cut short"},
	} {
		if got := unpacked(t, c.Format, c.archive); got != c.want {
			t.Errorf("\n got %s\nwant %s", got, c.want)
		}
	}
}

func TestACompressedStreamIsCheckedToItsEnd(t *testing.T) {
	packed := route.NewExchange([]byte("one"))
	testenv.Check(t, errors.Join(format.Tar{}.Marshal(t.Context(), packed), format.Gzip{}.Marshal(t.Context(), packed)))
	for _, want := range []string{"<nil>", "body: tar archive, entry 2: its checksum is wrong"} {
		ex := route.NewExchange(nil)
		testenv.Check(t, errors.Join(ex.SetBody(&route.Stream{Open: packed.Open}), format.Gzip{}.Unmarshal(t.Context(), ex)))
		if err := (format.Tar{}).Unmarshal(t.Context(), ex); fmt.Sprint(err) != want || err == nil && ex.Text() != "one" {
			t.Errorf("%v, want %s", err, want)
		}
		packed.Body()[len(packed.Body())-8]++
	}
}
