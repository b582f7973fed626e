package all_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

const tables = "CREATE TABLE t (id bigint PRIMARY KEY); CREATE TABLE failed (id bigint)"

// onEachDatabase runs a test with $SQL_URL set to an empty copy of the tables.
func onEachDatabase(t *testing.T, test func(*testing.T)) {
	t.Run("sqlite", func(t *testing.T) {
		t.Setenv("SQL_URL", sqliteWith(t, tables))
		test(t)
	})
	t.Run("postgres", func(t *testing.T) {
		source := testenv.Postgres(t)
		testenv.SQL(t, source, tables)()
		t.Setenv("SQL_URL", source)
		test(t)
	})
}

func expectRows(t *testing.T, h *routetest.Harness, table, want string) {
	t.Helper()
	if got := strings.NewReplacer(`{"id":`, "", "}", "").Replace(h.Send("sql:SELECT id FROM "+table+" ORDER BY id", nil).Text()); got != want {
		t.Errorf("%s has %s, want %s", table, got, want)
	}
}

const insert = "sql:INSERT INTO t VALUES (:#${body})"

func TestTransactedCommitsAllOrNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T) {
		dead := dsl.Rules().DeadLetterChannel("sql:INSERT INTO failed VALUES (:#${exchangeProperty.CamelSplitIndex} )", dsl.UseOriginal())
		h := harness(t).Start(append(dead.Apply(
			dsl.From("direct:in").Transacted(dsl.Steps().Split(dsl.Tokenize(","), dsl.Steps().To("direct:one"), dsl.StopOnError())),
			dsl.From("direct:one").Transacted(dsl.Steps().To(insert))),
			dsl.From("direct:catching").Transacted(dsl.Steps().To(insert).Try(dsl.Steps().To(insert), dsl.Catch()).To("sql:INSERT INTO t SELECT count(*) + 10 FROM t")),
			dsl.From("direct:undone").Transacted(dsl.Steps().To(insert).Process(processors.RollbackOnly()).To("mock:never")))...)
		h.Send("direct:in", "1,2")
		h.Send("direct:in", "3,1,4")
		expectRows(t, h, "t", "[1,2]")
		expectRows(t, h, "failed", "[null]") // one letter, for the whole message, and outside the transaction
		h.Send("direct:catching", "5")
		h.Send("direct:undone", "6")
		expectRows(t, h, "t", "[1,2,5,13]")
		h.Mock("mock:never").ExpectBodies()
	})
}

func TestASourcesTransactionIsTriedAgainAsAWhole(t *testing.T) {
	onEachDatabase(t, func(t *testing.T) {
		var tries atomic.Int32
		flaky := dsl.Func(func(context.Context, *route.Exchange) error {
			if tries.Add(1) < 3 {
				return errors.New("not yet")
			}
			return nil
		})
		h := harness(t).Start(dsl.From("seda:in").Transacted(dsl.Steps().
			IdempotentConsumer(processors.Idempotence{Key: dsl.Simple("${body}"), Memory: 10}, dsl.Steps().To(insert)).
			SetBody(dsl.Simple("${body}0")).To(insert).Process(flaky)).To("mock:done"))
		h.Send("seda:in", "1")
		h.Send("seda:in", "2")
		h.Mock("mock:done").ExpectBodies("10", "20")
		expectRows(t, h, "t", "[1,2,10,20]")
	})
}

func TestATapsCopyHasATransactionOfItsOwn(t *testing.T) {
	source := testenv.Postgres(t)
	testenv.SQL(t, source, tables)()
	t.Setenv("SQL_URL", source)
	h := harness(t).Start(dsl.From("direct:in").Transacted(dsl.Steps().
		WireTap(insert, wiretap.Block).
		WireTap("mock:copy", wiretap.Block).Copy(dsl.Steps().Transacted(dsl.Steps().To("sql:INSERT INTO t VALUES (2)").Process(routetest.FailFirst(1000)))).End().
		To("sql:INSERT INTO t VALUES (3)").Process(processors.RollbackOnly())))
	h.Send("direct:in", "1")
	expectRows(t, h, "t", "[1]")
}

func TestATransactionWaitsForItsDatabase(t *testing.T) {
	source := testenv.Postgres(t)
	testenv.SQL(t, source, tables)()
	server := strings.Split(source[strings.Index(source, "@")+1:], "/")[0]
	proxy, takeDown := testenv.Outage(t, "127.0.0.1:0", server)
	t.Setenv("SQL_URL", strings.Replace(source, server, proxy, 1))
	restore := takeDown()
	h := harness(t).Start(dsl.From("seda:in").DeadLetterChannel("mock:dead").Transacted(dsl.Steps().To(insert)).To("mock:done"))
	h.Send("seda:in", "1")
	testenv.Eventually(t, "the outage is reported", func() bool { return len(h.Engine.Health().Problems) > 0 })
	restore()
	h.Mock("mock:done").ExpectBodies("1")
	h.Mock("mock:dead").ExpectBodies()
}

func TestAStatementNeverTakesTextFromAMessage(t *testing.T) {
	if got := mistake(dsl.From("direct:a").To("sql:?dataSource=sqlite:a.db&query=SELECT ${body}")); !strings.Contains(got, "never put into a statement") {
		t.Error(got)
	}
}

func TestJDBCRunsOnlyAConstant(t *testing.T) {
	load := func(t *testing.T, steps string) (yaml.Project, error) {
		file := filepath.Join(t.TempDir(), "a.xml")
		testenv.Check(t, os.WriteFile(file, []byte(`<route><from uri="direct:in"/>`+steps+`</route>`), 0o600))
		return yaml.Load(yaml.Config{Components: all.Components(nil, nil, nil)}, file)
	}
	onEachDatabase(t, func(t *testing.T) {
		h := harness(t).Start(testenv.Must(load(t, `<setBody><constant>INSERT INTO t VALUES (:?n)</constant></setBody><setHeader name="n"><constant>7</constant></setHeader>
			<to uri="jdbc:dataSource?useHeadersAsParameters=true"/><transacted/><setBody><simple>SELECT id, ':?n' AS kept FROM t</simple></setBody><to uri="jdbc:default"/>`)).Routes...)
		if ex := h.Send("direct:in", nil); ex.Text() != `[{"id":7,"kept":":?n"}]` || ex.Header("CamelJdbcUpdateCount") != 1 || ex.Header("CamelJdbcRowCount") != 1 {
			t.Error(ex.Text(), ex.Headers)
		}
	})
	for _, before := range []string{"", `<setBody><simple>SELECT ${body}</simple></setBody>`, `<setBody><constant>SELECT 1</constant></setBody><to uri="direct:other"/>`} {
		if _, err := load(t, before+`<to uri="jdbc:dataSource"/>`); !strings.Contains(route.Text(err), "use sql:") {
			t.Errorf("after %s: %v", before, err)
		}
	}
}

func TestASourceMakesOnlySoManyPolls(t *testing.T) {
	t.Setenv("SQL_URL", sqliteWith(t, tables))
	synctest.Test(t, func(t *testing.T) {
		h := harness(t).Start(dsl.From("sql:SELECT 1 AS n?repeatCount=2&delay=1s").To("mock:out"))
		_ = backoff.Sleep(t.Context(), time.Minute)
		h.Mock("mock:out").ExpectBodies(`{"n":1}`, `{"n":1}`)
	})
}
