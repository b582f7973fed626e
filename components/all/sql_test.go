package all_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func harness(t *testing.T, options ...route.Option) *routetest.Harness {
	var others []route.Component
	for _, c := range all.Components(nil, nil, nil) {
		if c.Schemes()[0] != "mock" {
			others = append(others, c)
		}
	}
	return routetest.New(t, append(options, route.With(others...))...)
}

func mistake(r route.Definition) string {
	return route.Text(route.NewEngine(route.With(all.Components(nil, nil, nil)...)).Add(r))
}

func sqliteWith(t *testing.T, script string) string {
	path := filepath.Join(t.TempDir(), "a b?.db")
	db := testenv.Must(sql.Open("sqlite", "file:"+strings.ReplaceAll(path, "?", "%3F")))
	defer db.Close()
	testenv.Must(db.Exec(script))
	return "sqlite:" + path
}

func TestSQLBindsEveryValueAndFailsABadRowAlone(t *testing.T) {
	const create = "CREATE TABLE t (id bigint PRIMARY KEY, name text, total numeric CHECK (total > 0), note text)"
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			source := sqliteWith(t, create)
			if database == "postgres" {
				source = testenv.Postgres(t)
				testenv.SQL(t, source, create)()
			}
			t.Setenv("SQL_URL", source)
			h := harness(t).Start(
				dsl.From("direct:write").To("sql:INSERT INTO t VALUES (:#id, :#name, :#total, :#${header.note} || ':#id')"),
				dsl.From("direct:all").To("sql:SELECT * FROM t WHERE id > 100"),
				dsl.From("direct:name").Enrich(dsl.Constant("sql:SELECT name FROM t WHERE id = :#${body}?outputType=SelectOne"), processors.Strategy{}))
			const hostile = `'); DROP TABLE t; -- :#id $1`
			h.Send("direct:write", `{"id":9007199254740993,"name":"`+hostile+`","total":19.99}`, route.Header{Name: "note", Value: hostile})
			if got, want := h.Send("direct:all", nil).Text(), `[{"id":9007199254740993,"name":"`+hostile+`","total":19.99,"note":"`+hostile+`:#id"}]`; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}

			var sends sync.WaitGroup
			for id := range 40 {
				sends.Go(func() {
					ex := route.NewExchange([]byte(route.Text(map[string]any{"id": id, "name": "María", "total": id % 10})))
					if err := h.Engine.Send(t.Context(), "direct:write", ex); route.IsPermanent(err) != (id%10 == 0) || err != nil && (id%10 != 0 || strings.Contains(err.Error(), "María")) {
						t.Errorf("row %d: %v", id, err)
					}
				})
			}
			sends.Wait()
			if found, missing := h.Send("direct:name", "39"), h.Send("direct:name", "30"); found.Text() != "María" || !missing.IsNull() {
				t.Errorf("the look-ups gave %q and %q", found.Text(), missing.Text())
			}
			if err := h.Engine.Send(t.Context(), "direct:write", route.NewExchange([]byte("{}"))); !strings.Contains(route.Text(err), "no member, header or variable named id") {
				t.Error(err)
			}
		})
	}
}

func TestMistakesInEndpointsShowAtTheStart(t *testing.T) {
	for uri, want := range map[string]string{
		"sql:SELECT * FROM t WHERE id = ${body}?dataSource=sqlite:x":   "never put into a statement",
		"sql:SELECT * FROM t WHERE id = '${body}'?dataSource=sqlite:x": "never put into a statement",
		"sql:SELECT 1?dataSource=mysql://u:hunter2@host/db":            "must be postgres://",
		"http://${header.host}/x":                                      "but not the server",
		"http://host${header.path}":                                    "but not the server",
		"mllp:${header.host}:2575":                                     "but not the server",
		"https://host/x?authPasword=hunter2":                           `did you mean "authPassword"`,
		"https://u:hunter2@host/x":                                     "give credentials as authUsername",
		"http://host/x?proxyHost=hunter2":                              "is not supported",
		"azure-storage-blob:account/Copies":                            "lower-case letters",
		"aws2-sqs:a.b":                                                 "a queue's name is",
		"jms:queue:a?brokerURL=http://u:hunter2@host":                  "must start with amqp://",
		"azure-servicebus:q?connectionString=hunter2":                  "SharedAccessKeyName",
		"azure-eventgrid:http://host/api/events?accessKey=hunter2":     "must start with https://",
		"lake:/data?to=aws2-s3:b":                                      "may not start with /",
	} {
		if got := mistake(dsl.From("direct:in").ToD(uri)); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s", uri, got)
		}
	}
}
