package format

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/parts"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

// Archive is the options that [Zip] and [Tar] share.
//
// Marshal creates an archive with one file, named by the header CamelFileName, and appends the archive's extension to
// that header. Unmarshal extracts the archive's only file, and sets the header to that file's name.
//
// Unmarshal first reads the whole archive. It fails if the archive is damaged, if a name would lead out of the folder,
// if an entry is a link or a device, or if a file exceeds the engine's limit on message size.
type Archive struct {
	// Each lets Unmarshal accept any number of files. The body then keeps its bytes, and a split on ${body} yields each
	// file as a part. With a streaming split, only the files in flight are in memory, and the archive itself may exceed
	// the size limit.
	Each bool
	// MaxSize limits the total unpacked size of all files, in bytes. The default is 1 GiB.
	MaxSize int64
	// KeepPath makes Marshal keep the folders in the file's name.
	KeepPath bool
}

// Zip is a ZIP archive. See [Archive].
type Zip struct{ Archive }

// Tar is a tar archive. Unmarshal [Gzip] first for a .tar.gz file. See [Archive].
type Tar struct{ Archive }

// Marshal packs the body.
func (z Zip) Marshal(_ context.Context, ex *route.Exchange) error {
	return z.pack(ex, "zip", func(out io.Writer, name, data string) error {
		w := zip.NewWriter(out)
		file, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
		if err == nil {
			_, err = io.WriteString(file, data)
		}
		return errors.Join(err, w.Close())
	})
}

// Marshal packs the body.
func (t Tar) Marshal(_ context.Context, ex *route.Exchange) error {
	return t.pack(ex, "tar", func(out io.Writer, name, data string) error {
		w := tar.NewWriter(out)
		err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data)), ModTime: time.Now()})
		if err == nil {
			_, err = io.WriteString(w, data)
		}
		return errors.Join(err, w.Close())
	})
}

func (a Archive) pack(ex *route.Exchange, kind string, write func(out io.Writer, name, data string) error) error {
	if ex.IsNull() {
		return nil
	}
	whole := strings.ReplaceAll(cmp.Or(route.Text(ex.Headers.Get(route.FileNameHeader)), files.NameFromID(ex.Origin.ID)), `\`, "/")
	name := whole
	if !a.KeepPath {
		name = path.Base(whole)
	}
	if !files.IsInside(name) {
		return route.Permanent(errors.New("the file name would lead out of the archive's folder"))
	}
	var out bytes.Buffer
	if err := write(&out, name, ex.Text()); err != nil {
		return route.Permanent(fmt.Errorf("a %s archive cannot hold the file's name", kind))
	}
	ex.Headers.Set(route.FileNameHeader, name+"."+kind)
	return ex.SetBody(out.Bytes())
}

// Unmarshal reads the archive.
func (z Zip) Unmarshal(ctx context.Context, ex *route.Exchange) error {
	return z.unpack(ctx, ex, "zip", zipEntries)
}

// Unmarshal reads the archive.
func (t Tar) Unmarshal(ctx context.Context, ex *route.Exchange) error {
	return t.unpack(ctx, ex, "tar", tarEntries)
}

type entry struct {
	name    string
	mode    fs.FileMode
	content io.Reader
}

// sized is a body that supports random access. Reading a ZIP archive requires that, because its index is at the end.
type sized interface {
	io.ReaderAt
	Size() int64
}

func zipEntries(body io.Reader) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		at, ok := body.(sized)
		if !ok {
			yield(entry{}, archiveError{errors.New("ZIP needs random access, which this source does not provide for a large file")})
			return
		}
		archive, err := zip.NewReader(at, at.Size())
		if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
			yield(entry{}, err)
			return
		}
		for _, f := range archive.File {
			e := entry{name: f.Name, mode: f.Mode()}
			if !utf8.ValidString(e.name) { // ZIP's default charset is code page 437
				e.name, _ = charmap.CodePage437.NewDecoder().String(e.name)
			}
			const encrypted = 1
			if e.content, err = f.Open(); f.Flags&encrypted != 0 {
				err = archiveError{errors.New("it is encrypted")}
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

func tarEntries(body io.Reader) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		counted := &io.LimitedReader{R: body, N: 1 << 62}
		for archive := tar.NewReader(counted); ; {
			before := counted.N
			h, err := archive.Next()
			const block = 512
			switch {
			case errors.Is(err, io.EOF) && before-counted.N < block: // archive/tar reports truncation between entries as a normal end
				yield(entry{}, io.ErrUnexpectedEOF)
				return
			case errors.Is(err, io.EOF):
				const mostPadding = 1 << 20
				// Read past the padding, because an enclosing gzip stream has its checksum there.
				if _, err := io.Copy(io.Discard, io.LimitReader(body, mostPadding)); err != nil {
					yield(entry{}, err)
				}
				return
			case h == nil:
				yield(entry{}, err)
				return
			case h.Typeflag == tar.TypeXGlobalHeader:
				continue
			}
			e := entry{textio.Valid(h.Name), h.FileInfo().Mode(), archive}
			if h.Typeflag == tar.TypeLink {
				e.mode |= fs.ModeSymlink
			}
			if !yield(e, nil) {
				return
			}
		}
	}
}

// An archiveError describes a defect in the archive. Its text quotes none of the archive's content.
type archiveError struct{ error }

// classify describes err in words that quote nothing from the archive, and reports whether the failure is permanent. An
// error from the file system is not permanent, because a retry may succeed.
func classify(err error) (string, bool) {
	switch {
	case errors.As(err, new(archiveError)):
		return err.Error(), true
	case errors.Is(err, zip.ErrChecksum), errors.Is(err, gzip.ErrChecksum):
		return "its checksum is wrong", true
	case errors.Is(err, zip.ErrAlgorithm):
		return "it is compressed with a method other than deflate", true
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return "it is cut short", true
	case errors.As(err, new(flate.CorruptInputError)):
		return "its compressed data is damaged", true
	}
	return "it is damaged, cut short, or of another format", !errors.As(err, new(*fs.PathError))
}

// read yields the archive's files. If keep is false, the files are only checked, and the parts have no data.
func (a Archive) read(kind string, entries iter.Seq2[entry, error], limit int, keep bool) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		n, room := 0, cmp.Or(a.MaxSize, 1<<30)
		for e, err := range entries {
			var data strings.Builder
			var size int64
			name := path.Clean(strings.ReplaceAll(e.name, `\`, "/"))
			switch n++; {
			case err != nil:
			case e.mode.IsDir() || strings.HasSuffix(e.name, `\`):
				continue
			case !e.mode.IsRegular():
				err = archiveError{errors.New("it is a link or a device")}
			case !files.IsInside(name) || len(name) > 1 && name[1] == ':':
				err = archiveError{errors.New("its name would lead out of the folder")}
			case keep:
				size, err = io.Copy(&data, io.LimitReader(e.content, int64(limit)+1))
			default:
				size, err = io.Copy(io.Discard, io.LimitReader(e.content, min(int64(limit), room)+1))
			}
			if room -= size; size > int64(limit) {
				err = archiveError{fmt.Errorf("it unpacks to more than the limit of %d bytes for a message", limit)}
			} else if room < 0 {
				err = archiveError{fmt.Errorf("the archive unpacks to more than %d bytes; see maxDecompressedSize", cmp.Or(a.MaxSize, 1<<30))}
			}
			if cause, permanent := classify(err); err != nil && permanent {
				err = java.Raise("java.util.zip.ZipException", fmt.Errorf("body: %s archive, entry %d: %s", kind, n, cause))
			}
			headers := route.Headers{{Name: route.FileNameHeader, Value: name}, {Name: "CamelFileNameOnly", Value: path.Base(name)}, {Name: "CamelFileLength", Value: int(size)}}
			if a.Each {
				headers.Add(map[string]string{"zip": "zipFileName", "tar": "CamelTarFileEntryName"}[kind], name)
			}
			if !yield(parts.Part{Data: data.String(), Headers: headers}, err) || err != nil {
				return
			}
		}
	}
}

func (a Archive) unpack(ctx context.Context, ex *route.Exchange, kind string, entries func(io.Reader) iter.Seq2[entry, error]) error {
	if ex.IsNull() {
		return nil
	}
	body, err := ex.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	var only *parts.Part
	limit := ex.Limits().MessageSize
	for file, err := range a.read(kind, entries(body), limit, !a.Each) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		} else if only != nil && !a.Each {
			return java.Raise("java.lang.IllegalStateException", fmt.Errorf("body: the %s archive has more than one file; set usingIterator, and split it", kind))
		}
		only = new(file.(parts.Part))
	}
	if a.Each {
		return parts.Divide(ex, func(body io.Reader) iter.Seq2[any, error] { return a.read(kind, entries(body), limit, true) })
	} else if only == nil {
		return java.Raise("java.lang.IllegalStateException", fmt.Errorf("body: the %s archive has no file", kind))
	}
	only.Put(ex)
	return nil
}
