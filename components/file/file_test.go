package file_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

// A bench is a folder and an engine, on the fake clock of a synctest bubble.
type bench struct {
	*routetest.Harness
	t   *testing.T
	dir string
}

func onBench(t *testing.T, test func(bench)) {
	synctest.Test(t, func(t *testing.T) {
		test(bench{t: t, dir: t.TempDir(), Harness: routetest.New(t, route.With(file.New()), route.WithLimits(route.Limits{MessageSize: 100}))})
	})
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b bench) write(name, content string, flag int) {
	testenv.Check(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
	f := testenv.Must(os.OpenFile(b.path(name), os.O_WRONLY|os.O_CREATE|flag, 0o600))
	testenv.Must(f.WriteString(content))
	testenv.Check(b.t, f.Close())
}

// poll lets the source look at its folder several times.
func (b bench) poll() {
	_ = backoff.Sleep(b.t.Context(), 5*time.Second+time.Millisecond)
	synctest.Wait()
}

var hash = regexp.MustCompile(`-[0-9a-f]{12}`)

// expect checks every file in the folder, as name=content, with -# for a name's hash.
func (b bench) expect(want ...string) {
	b.t.Helper()
	var got []string
	testenv.Check(b.t, fs.WalkDir(os.DirFS(b.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			got = append(got, hash.ReplaceAllString(name, "-#")+"="+string(testenv.Must(os.ReadFile(b.path(name)))))
		}
		return err
	}))
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		b.t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestWhatIsReadAndWhereItGoes(t *testing.T) {
	for options, want := range map[string][]string{
		"":                           {"in/.camel/a.csv=1", "in/.camel/b.TXT=", "in/sub/c.csv=3", "out/a.csv=1", "out/b.TXT="},
		"?recursive=true&move=done":  {"in/done/a.csv=1", "in/done/b.TXT=", "in/done/sub/c.csv=3", "out/a.csv=1", "out/b.TXT=", "out/sub/c.csv=3"},
		"?delete=true&exclude=.*txt": {"in/b.TXT=", "in/sub/c.csv=3", "out/a.csv=1"},
		"?noop=true&include=a.*":     {"in/a.csv=1", "in/b.TXT=", "in/sub/c.csv=3", "out/a.csv=1"},
	} {
		onBench(t, func(b bench) {
			for name, content := range map[string]string{"a.csv": "1", "b.TXT": "", "sub/c.csv": "3", ".hidden": "4"} {
				b.write("in/"+name, content, 0)
			}
			b.Start(dsl.From("file:" + b.path("in") + options).To("file:" + b.path("out") + "?fileExist=Append"))
			b.poll()
			b.expect(append(want, "in/.hidden=4")...)
		})
	}
}

func TestF1AChangeWhileTheFileIsInFlight(t *testing.T) {
	for name, tt := range map[string]struct {
		change func(bench)
		second string
	}{
		"it grows":          {func(b bench) { b.write("a.csv", "rest", os.O_APPEND) }, "rest"},
		"it is overwritten": {func(b bench) { b.write("a.csv", "other bytes", os.O_TRUNC) }, "other bytes"},
		"it is replaced": {func(b bench) {
			b.write(".new", "first, anew", 0)
			testenv.Check(b.t, os.Rename(b.path(".new"), b.path("a.csv")))
		}, "first, anew"},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b bench) {
				b.write("a.csv", "first", 0)
				change := sync.OnceFunc(func() { tt.change(b) })
				b.Mock("mock:out").Answer(func(context.Context, *route.Exchange) error { change(); return nil })
				b.Start(dsl.From("file:" + b.dir).To("mock:out"))
				b.poll()
				b.Mock("mock:out").ExpectBodies("first", tt.second)
				b.expect(".camel/a.csv=first", ".camel/a-#.csv="+tt.second)
			})
		})
	}
}

func TestF1AWriterThatPausesLosesNothing(t *testing.T) {
	onBench(t, func(b bench) {
		writer := testenv.Must(os.Create(b.path("a.csv")))
		testenv.Must(writer.WriteString("first "))
		b.Start(dsl.From("file:" + b.dir).To("mock:out"))
		b.poll()
		testenv.Must(writer.WriteString("rest"))
		testenv.Check(t, writer.Close())
		b.poll()
		b.write(".camel/a.csv", " and more", os.O_APPEND) // as a writer would that could not be seen
		b.poll()
		routed := ""
		for _, ex := range b.Mock("mock:out").Await(0) {
			routed += ex.Text()
		}
		if routed != "first rest and more" {
			t.Errorf("routed %q", routed)
		}
	})
}

func TestF2OnlyTheMoveIsRetried(t *testing.T) {
	onBench(t, func(b bench) {
		b.write("a.csv", "1", 0)
		b.write(".camel", "a file is in the way", 0)
		b.Start(dsl.From("file:" + b.dir).To("mock:out"))
		b.poll()
		if health := b.Engine.Health(); health.Ready || !strings.Contains(fmt.Sprint(health), "cannot be moved aside") {
			t.Errorf("health is %+v", health)
		}
		testenv.Check(t, os.Remove(b.path(".camel")))
		b.poll()
		b.Mock("mock:out").ExpectBodies("1")
		if b.expect(".camel/a.csv=1"); !b.Engine.Health().Ready {
			t.Errorf("health afterwards is %+v", b.Engine.Health())
		}
	})
}

func TestF2AMoveCrossesFileSystems(t *testing.T) {
	elsewhere, err := os.MkdirTemp("/dev/shm", "sakia")
	if err != nil {
		testenv.Skip(t, "this needs a second file system, at /dev/shm")
	}
	defer os.RemoveAll(elsewhere) //nolint:errcheck // a leftover does no harm
	onBench(t, func(b bench) {
		b.write("a.csv", "1", 0)
		b.Start(dsl.From("file:" + b.dir + "?move=" + elsewhere).To("mock:out"))
		b.poll()
		b.expect()
		b.dir = elsewhere
		b.expect("a.csv=1")
	})
}

func TestF3OtherBytesNeverReplaceAFile(t *testing.T) {
	for fileExist, want := range map[string][]string{
		"Suffix":   {"out/o.csv=a", "out/o-#.csv=b", "out/o-#.csv=c", "out/o-#.csv=d"},
		"Override": {"out/o.csv=d"},
		"Ignore":   {"out/o.csv=a"},
		"Fail":     {"out/o.csv=a", "dead/o.csv=bcad"},
	} {
		onBench(t, func(b bench) {
			b.Start(dsl.From("file:"+b.path("in")).DeadLetterChannel("file:"+b.path("dead")+"?fileExist=Append").
				Split(dsl.Tokenize(","), dsl.Steps().To("file:"+b.path("out")+"?fileExist="+fileExist)))
			for _, day := range []string{"a,b,c", "a,d"} {
				b.write("in/o.csv", day, 0)
				b.poll()
			}
			b.expect(append(want, "in/.camel/o.csv=a,b,c", "in/.camel/o-#.csv=a,d")...)
		})
	}
}

func TestANameCannotLeaveTheFolder(t *testing.T) {
	onBench(t, func(b bench) {
		b.write("out/keep", "", 0)
		testenv.Check(t, os.Symlink(b.dir, b.path("out/link")))
		b.Start(dsl.From("direct:option").To("file:" + b.path("out") + "?fileName=${header.CamelFileName}"))
		for _, name := range []string{"../García", "a/../../García", b.path("García"), `..\García`, "link/García", ".", "García\x00", strings.Repeat("García", 99)} {
			for _, uri := range []string{"file:" + b.path("out"), "direct:option"} {
				ex := route.NewExchange([]byte("x"))
				ex.Headers.Set(route.FileNameHeader, name)
				if err := b.Engine.Send(b.t.Context(), uri, ex); err == nil || strings.Contains(err.Error(), "García") {
					t.Errorf("writing %.20q: %v, want an error that does not quote it", name, err)
				}
			}
		}
		b.expect("out/keep=")
	})
}

func TestAFileAboveTheLimitStaysAndIsReported(t *testing.T) {
	onBench(t, func(b bench) {
		large := strings.Repeat("x", 101)
		b.write("a", large, 0)
		b.write("b", "small", 0)
		b.Start(dsl.From("file:" + b.dir).To("mock:out"))
		b.poll()
		if b.expect("a="+large, ".camel/b=small"); !strings.Contains(fmt.Sprint(b.Engine.Health()), "limit of 100") {
			t.Errorf("health is %+v", b.Engine.Health())
		}
	})
}

func TestAFileAboveTheLimitIsStreamedToASplit(t *testing.T) {
	onBench(t, func(b bench) {
		rows := slices.Repeat([]string{`["a","b"]`}, 50)
		b.write("large.csv", strings.Repeat("a,b\r\n", len(rows)), 0)
		b.Start(dsl.From("file:"+b.dir+"?delete=true").Unmarshal(format.CSV{}).Split(dsl.Streaming(dsl.Simple("${body}")), dsl.Steps().To("mock:rows")))
		b.poll()
		b.Mock("mock:rows").ExpectBodies(rows...)
		b.expect()
	})
}

func TestAPolledFileStaysUntilItsExchangeIsSafe(t *testing.T) {
	onBench(t, func(b bench) {
		b.write("a.txt", "A", 0)
		b.Mock("mock:out").Answer(routetest.FailFirst(1))
		b.Start(dsl.From("direct:in").PollEnrich(dsl.Constant("file:"+b.dir+"?delete=true"), time.Second, processors.Strategy{}).To("mock:out"))
		if b.Engine.Send(b.t.Context(), "direct:in", route.NewExchange(nil)) == nil {
			b.t.Error("the first send passed")
		}
		b.expect("a.txt=A")
		b.Send("direct:in", "")
		b.Mock("mock:out").ExpectBodies("A")
		b.expect()
	})
}

func TestAPollByNameTakesOnlyThatFileOfItsFolder(t *testing.T) {
	onBench(t, func(b bench) {
		b.write("a.txt", "A", 0)
		b.write("b.txt", "B", 0)
		claim := dsl.Simple("file:" + b.dir + "?noop=true&fileName=${body}")
		b.Start(dsl.From("direct:in").PollEnrich(claim, 0, processors.Strategy{}).To("mock:out"))
		for name, want := range map[string]string{"b.txt": "B", "c.txt": "", "../" + filepath.Base(b.dir) + "/a.txt": ""} {
			if got := b.Send("direct:in", name).Text(); got != want {
				b.t.Errorf("%s gave %q, want %q", name, got, want)
			}
		}
	})
}

func TestNamesMayBeTemplates(t *testing.T) {
	for options, want := range map[string][]string{
		"?fileName=day-${date:now:dd}.txt&delete=true":               {"in/day-02.txt=2", "in/day-03.txt=3"},
		"?include=.*1.txt&move=../old/${date:now:yyyy}/${file:name}": {"old/2000/day-01.txt=1", "in/day-02.txt=2", "in/day-03.txt=3"},
		"?include=.*1.txt&move=${file:name.noext}.done":              {"in/day-01.done=1", "in/day-02.txt=2", "in/day-03.txt=3"},
		"?include=day-01.*&move=${file:name}.done":                   {"in/day-01.txt=1", "in/day-02.txt=2", "in/day-03.txt=3"}, // or it would be read for ever
	} {
		onBench(t, func(b bench) {
			_ = backoff.Sleep(b.t.Context(), time.Until(time.Date(2000, 1, 1, 23, 0, 0, 0, time.Local))) // the clock starts on that day
			for _, day := range []string{"1", "2", "3"} {
				b.write("in/day-0"+day+".txt", day, 0)
			}
			b.Start(dsl.From("file:" + b.path("in") + options).To("mock:out"))
			b.poll()
			b.expect(want...)
			if b.Mock("mock:out").ExpectBodies("1"); strings.HasPrefix(options, "?fileName") {
				_ = backoff.Sleep(b.t.Context(), time.Hour)
				b.Mock("mock:out").ExpectBodies("1", "2")
			}
		})
	}
}

func TestACharsetIsReadAndWritten(t *testing.T) {
	onBench(t, func(b bench) {
		b.write("in/a.txt", "\xa3\xf3d\x9f", 0)
		b.Start(dsl.From("file:" + b.path("in") + "?delete=true&charset=windows-1250").To("file:" + b.path("same")).
			To("file:" + b.path("utf8") + "?charset=UTF8").To("file:" + b.path("latin2") + "?charset=ISO-8859-2"))
		b.poll()
		b.expect("same/a.txt=\xa3\xf3d\x9f", "utf8/a.txt=Łódź", "latin2/a.txt=\xa3\xf3d\xbc")
	})
}
