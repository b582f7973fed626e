package lake_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sakia-go/sakia/components/lake"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, options string) (h *routetest.Harness, dir string) {
	dir, store := t.TempDir(), testenv.Must(sqlite.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = store.Close() })
	return routetest.New(t, route.With(lake.New()), route.WithState(store)).Start(dsl.From("direct:in").To("lake:" + dir + "?" + options)), dir
}

func TestDuckDBReadsEveryTypeAndMisfitsAreKeptAside(t *testing.T) {
	for format, ending := range map[string]string{"parquet": "parquet", "ndjson": "json.gz"} {
		h, dir := start(t, "format="+format+"&columns=buyer.name:string,n:long,weight:double,total:decimal,paid:boolean,issued:timestamp,body:string")
		day := func(date string) route.Header {
			return route.Header{Name: "tap_captured_at", Value: date + "T23:30:00-01:00"}
		}
		h.Send("direct:in", `{"buyer":{"name":"Szabó \"Kft\""},"n":9007199254740993,"weight":1.5,"total":"19.99","paid":true,"issued":"2026-04-07T10:00:00+02:00","body":"b"}`, day("2026-04-06"))
		h.Send("direct:in", nil, day("2026-04-07"))
		misfits := []string{`{"n":1.5}`, `{"total":0.00001}`, `{"total":1e999999999}`, `{"issued":"soon"}`, "no JSON", "\xff"}
		for _, body := range misfits {
			h.Send("direct:in", body)
		}
		testenv.Check(t, h.Stop())

		got := testenv.DuckDB(t, fmt.Sprintf(`SELECT dt, buyer_name, n, weight, total::DECIMAL(9, 2), paid, epoch(issued)::BIGINT, body_body, body::JSON->>'paid' FROM '%s/**/*.%s' ORDER BY dt`, dir, ending))
		if want := "2026-04-07,Szabó \"Kft\",9007199254740993,1.5,19.99,True,1775548800,b,true\n2026-04-08" + strings.Repeat(",None", 8) + "\n"; got != want {
			t.Errorf("%s has\n%swant\n%s", format, got, want)
		}
		aside := string(testenv.Must(os.ReadFile(testenv.Must(filepath.Glob(dir + "/_rejected/*"))[0])))
		if strings.Count(aside, "\n") != len(misfits) || !strings.Contains(aside, `"reason":"n is not a long"`) || !strings.Contains(aside, `"body_base64":"/w=="`) {
			t.Errorf("%s has kept aside:\n%s", format, aside)
		}
	}
}

func TestFilesAreRolledBySizeAndByAgeAndNotByTheSourcesWindow(t *testing.T) {
	files := func(dir string) int { return len(testenv.Must(filepath.Glob(dir + "/dt=*/*"))) }
	h, dir := start(t, "maxSize=100KB")
	for range 250 { // each waits for the one before
		h.Send("direct:in", strings.Repeat("x", 900))
	}
	testenv.Eventually(t, "two full files", func() bool { return files(dir) >= 2 })
	if testenv.Check(t, h.Stop()); files(dir) != 3 || testenv.DuckDB(t, "SELECT count(*) FROM '"+dir+"/*/*.parquet'") != "250\n" {
		t.Errorf("there are %d files", files(dir))
	}

	h, dir = start(t, "maxAge=50ms")
	h.Send("direct:in", "alone")
	testenv.Eventually(t, "a file of one row", func() bool { return files(dir) == 1 })
}

func TestWrongColumnsAreRefusedAtTheStart(t *testing.T) {
	for columns, want := range map[string]string{"total": "is not PATH:TYPE", "a:money": "the types are", "a.b:long,a.b:string": "given twice"} {
		err := route.NewEngine(route.With(lake.New())).Add(dsl.From("direct:in").To("lake:x?columns=" + columns))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "state") {
			t.Errorf("%s: %v", columns, err)
		}
	}
}
