package sql_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/lib/pq"

	component "github.com/sakia-go/sakia/components/sql"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestARouteUsesTheCallersPoolAndLeavesItOpen(t *testing.T) {
	const id = "6f1c1f0e-8f4b-4a52-9d7e-3b1f0c2a9e11"
	for _, driver := range []string{"sqlite", "pgx", "postgres"} {
		t.Run(driver, func(t *testing.T) {
			source := filepath.Join(t.TempDir(), "db")
			if driver != "sqlite" {
				source = testenv.Postgres(t) + "&sslmode=disable"
			}
			db := testenv.Must(sql.Open(driver, source))
			defer db.Close()
			db.SetMaxOpenConns(1)
			testenv.Must(db.Exec("create table lines (id uuid primary key, cents integer, done boolean default false)"))
			h := routetest.New(t, route.With(component.NewWithDB(db))).Start(
				dsl.From("direct:in").DeadLetterChannel("mock:dead").To("sql:insert into lines (id, cents) values (:#id, :#cents)"),
				dsl.From("sql:select id, cents from lines where not done?delay=10&onConsume=update lines set done = true where id = :#id").To("mock:out"))
			line := `{"id":"` + id + `","cents":12}`
			h.Send("direct:in", line)
			h.Send("direct:in", line)
			h.Mock("mock:out").ExpectBodies(line)
			if f := h.Mock("mock:dead").Await(1)[0].Failure(); !strings.Contains(f.Error(), "constraint") || strings.Contains(f.Error(), id) {
				t.Errorf("the second insert has failed with %v", f)
			}
			testenv.Check(t, h.Stop())
			testenv.Check(t, db.Ping())
		})
	}
}

func TestALentPoolRulesOutAnother(t *testing.T) {
	for want, uri := range map[string]string{`unknown option "dataSource"`: "sql:select 1?dataSource=sqlite:db", "is nil": "sql:select 1"} {
		if err := routetest.New(t, route.With(component.NewWithDB(nil))).Engine.Add(dsl.From("direct:in").To(uri)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Add() = %v, want %q", err, want)
		}
	}
}
