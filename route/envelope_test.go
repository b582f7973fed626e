package route_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

const envelopeKey = "0123456789abcdef"

// A deadFolder is a route whose dead letters are files, and which takes its branch by a header of its caller's.
type deadFolder struct {
	*routetest.Harness
	dir string
}

func newDeadFolder(t *testing.T, dir, key string, step route.Processor) deadFolder {
	h := routetest.New(t, route.With(file.New()), route.WithKey(func() ([]byte, error) { return []byte(key), nil }))
	return deadFolder{h.Start(dsl.From("direct:in").DeadLetterChannel("file:" + dir + "?delay=10").Process(step).To("mock:out")), dir}
}

func (d deadFolder) resend(t *testing.T, r route.Resend) string {
	r.Route = "in"
	return fmt.Sprint(d.Engine.Resend(t.Context(), "ana", r))
}

func (d deadFolder) events() (all []string) {
	for _, ex := range d.Mock("mock:out").Await(0) {
		all = append(all, ex.Text()+" "+route.Text(ex.Headers.Get("CamelMllpEventType")))
	}
	return all
}

func event(kind string) []route.Header {
	return []route.Header{{Name: "CamelMllpEventType", Value: kind}, {Name: route.FileNameHeader, Value: "a.hl7"}}
}

func TestEachFileLetterKeepsItsBytesAndHasItsOwnHeadersBesideIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDeadFolder(t, t.TempDir(), envelopeKey, routetest.FailFirst(2))
		d.Send("direct:in", "same", event("ORU")...)
		d.Send("direct:in", "same", event("ADT")...)
		label := string(testenv.Must(os.ReadFile(filepath.Join(d.dir, ".a.hl7.sakia.json"))))
		if body := testenv.Must(os.ReadFile(filepath.Join(d.dir, "a.hl7"))); string(body) != "same" || !strings.Contains(label, `"sakia_error": "failure 1 of 2"`) {
			t.Errorf("the letter has %s, and beside it:\n%s", body, label)
		}
		testenv.Check(t, os.WriteFile(filepath.Join(d.dir, "a.hl7"), []byte("mended"), 0o600))
		testenv.Check(t, os.Chtimes(filepath.Join(d.dir, "a.hl7"), time.Now(), time.Now()))
		expect(t, "the result", []string{d.resend(t, route.Resend{})}, "2 sent again <nil>")
		expect(t, "sent", d.events(), "same ADT", "mended ORU")
		if left := testenv.Must(os.ReadDir(d.dir)); len(left) != 1 {
			t.Errorf("the folder still has %v", left)
		}
	})
}

func TestALetterUnderAnotherKeyIsLeftUnlessTheOperatorInsists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDeadFolder(t, t.TempDir(), envelopeKey, dsl.Func(fail))
		d.Send("direct:in", "a", event("ORU")...)
		d = newDeadFolder(t, d.dir, "another "+envelopeKey, routetest.FailFirst(0))
		if got := d.resend(t, route.Resend{}); !strings.Contains(got, "sealed with another key") {
			t.Errorf("the result is %s", got)
		}
		if got := d.resend(t, route.Resend{WithoutHeaders: true}); !strings.HasPrefix(got, "1 sent again; 1 without their source's headers") {
			t.Errorf("the result is %s", got)
		}
		expect(t, "sent", d.events(), "a ")
	})
}

// Version 1 of the envelope and of the file beside a letter must open for ever.
const frozenLabel = `{
  "version": 1,
  "id": "e3298248350563af24d01724",
  "headers": {
    "sakia_attempts": "1",
    "sakia_envelope": "v1.f359a875.Yg-JQeICWILAYu572lDHh4PNrNHXzenwnj4AG9nmztcFRFlgFEF60ltbMhVwz6tZAO3ocSNGQ1cypqQFxecA-GBd8Yvt4tfwf7XnGkARvNSpsGoE7F2WxDw-mOutTyS_6iSCMH4SH2KIZ5QsDGk6bo5cMtGJn-Mr0-Non7J8Hx8jtjLpp_fJji6B-N8dzsGOK5E47g5DIg9_iozAbVZv2CODzL2u79SgX_XMOH064HL4avSv8XpSKjMJsh25AR-YwbEBUTPuhSWToQOPyQ",
    "sakia_error": "broken",
    "sakia_failed_at": "2026-12-29T04:01:59.335232252Z",
    "sakia_failed_route": "in",
    "sakia_failed_step": "throwException",
    "sakia_route": "in"
  }
}`

func TestStoredLettersOfEachVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		advance(30 * 365 * 24 * time.Hour) // to a day after the sample was written
		d := newDeadFolder(t, t.TempDir(), envelopeKey, routetest.FailFirst(0))
		for name, text := range map[string]string{"a.hl7": "labelled", ".a.hl7.sakia.json": frozenLabel, "b.hl7": "bare"} {
			testenv.Check(t, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
			testenv.Check(t, os.Chtimes(filepath.Join(d.dir, name), time.Now(), time.Now()))
		}
		if got := d.resend(t, route.Resend{}); !strings.HasPrefix(got, "2 sent again; 1 without their source's headers") {
			t.Errorf("the result is %s", got)
		}
		expect(t, "sent", d.events(), "labelled ORU", "bare ")
	})
}

// A queue is the scheme queue:, which passes on what a broker would, and keeps it until it is acknowledged.
type queue struct{ letters []*route.Exchange }

func (q *queue) component() route.Option {
	return route.With(route.NewComponent("queue", route.Endpoints[route.URI]{
		To: func(*route.Scope, route.URI) (route.Processor, error) {
			return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
				q.letters = append(q.letters, route.FromMessage(route.ToMessage(ctx, ex)))
				return nil
			}), nil
		},
		From: func(*route.Scope, route.URI) (route.Source, error) {
			return sourceFunc(func(ctx context.Context, in *route.Intake) error {
				in.Ready()
				lane := in.Lane("queue", "queue", 1)
				defer lane.Close(in.Context())
				for _, letter := range slices.Clone(q.letters) {
					if err := lane.Deliver(ctx, letter.Copy(), func() { q.letters = q.letters[1:] }); err != nil {
						return err
					}
				}
				<-ctx.Done()
				return nil
			}), nil
		},
	}))
}

func TestAnEnvelopeOpensOnlyForAResendOfItsOwnMessage(t *testing.T) {
	for name, tamper := range map[string]func(*route.Exchange){
		"on another body": func(ex *route.Exchange) { _ = ex.SetBody("forged") },
		"changed": func(ex *route.Exchange) {
			envelope := route.Text(ex.Headers.Get(route.EnvelopeHeader))
			ex.Headers.Set(route.EnvelopeHeader, envelope[:30]+"AAAAAAAA"+envelope[38:])
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := &queue{}
				h := routetest.New(t, q.component()).Start(dsl.From("direct:in").DeadLetterChannel("queue:dead").Process(routetest.FailFirst(1)).To("mock:out"))
				h.Send("direct:in", "a", event("ORU")...)
				read := routetest.New(t, (&queue{slices.Clone(q.letters)}).component()).Start(dsl.From("queue:dead").To("mock:out")).Mock("mock:out").Await(1)[0]
				tamper(q.letters[0])
				result := testenv.Must(h.Engine.Resend(t.Context(), "ana", route.Resend{Route: "in"}))
				if resent := h.Mock("mock:out").Await(1)[0]; result.WithoutHeaders != 1 || strings.Contains(fmt.Sprint(read.Headers, resent.Headers), "CamelMllp") {
					t.Errorf("the result is %v; a route reads %v, and a resend %v", result, read.Headers, resent.Headers)
				}
			})
		})
	}
}

func TestAnOriginalMessageComesBackToItsFirstRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := routetest.New(t, (&queue{}).component()).Start(
			dsl.From("direct:in").SetBody(dsl.Simple("${body} translated")).To("direct:send"),
			dsl.From("direct:send").DeadLetterChannel("queue:dead", dsl.UseOriginal()).Process(routetest.FailFirst(1)).To("mock:out"))
		h.Send("direct:in", "a")
		testenv.Must(h.Engine.Resend(t.Context(), "ana", route.Resend{Route: "send"}))
		h.Mock("mock:out").ExpectBodies("a translated")
	})
}

func TestAResendCountsWhatFailsFurtherOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := routetest.New(t, (&queue{}).component()).Start(
			dsl.From("direct:in").DeadLetterChannel("queue:dead").Process(routetest.FailFirst(2)).Split(dsl.Expr("body"), dsl.Steps().To("seda:parts")),
			dsl.From("seda:parts").DeadLetterChannel("mock:dead").Process(only("bad", fail)))
		h.Send("direct:in", "good,bad")
		h.Send("direct:in", "good,good")
		if result, err := h.Engine.Resend(t.Context(), "ana", route.Resend{Route: "in"}); result != (route.Resent{Passed: 1, Failed: 1}) || !errors.Is(err, route.ErrFailedAgain) {
			t.Errorf("Resend() = %v, %v", result, err)
		}
	})
}

func TestAResendThatGetsNowhereEndsAndLeavesTheLetter(t *testing.T) {
	for want, step := range map[string]route.ProcessorFunc{"keeps failing": fail, "no dead letter has finished": hang} {
		synctest.Test(t, func(t *testing.T) {
			q := &queue{[]*route.Exchange{route.NewExchange(nil)}}
			h := routetest.New(t, q.component()).Start(dsl.From("direct:in").Process(step))
			if _, err := h.Engine.Resend(t.Context(), "ana", route.Resend{Route: "in", From: "queue:skipped"}); !strings.Contains(fmt.Sprint(err), want) || len(q.letters) != 1 {
				t.Errorf("the error is %v, and %d letters are left", err, len(q.letters))
			}
		})
	}
}
