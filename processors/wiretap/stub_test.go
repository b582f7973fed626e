package wiretap_test

import (
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

func TestAStubHasItsMessagesIDUnlessThatCouldNameAPerson(t *testing.T) {
	for _, tt := range []struct {
		id, body, want string
	}{
		{"LR-2026-7", `{"broken":`, "LR-2026-7"}, {"P-4711", `{"patientId":"P-4711",`, "HASH-"}, {"Ana Li", `{"broken":`, "HASH-"}, {"ana1@example.com", `{"broken":`, "HASH-"},
	} {
		t.Run(tt.id, func(t *testing.T) {
			s := newSite(t, tt.body)
			s.up.Store(true)
			h := s.start(durableTap(wiretap.Redact(redact.PHI(key)), wiretap.MessageID(dsl.Constant(tt.id))))
			if got := h.Mock("mock:observer").Await(1)[0].Headers; !strings.HasPrefix(route.Text(got.Get("tap_original_message_id")), tt.want) || got.Get("tap_source_position") != "in/0" {
				t.Errorf("the stub's headers are %v", got)
			}
		})
	}
}

func TestACopyWithAMessageIDKeepsItsSourcePosition(t *testing.T) {
	s := newSite(t, `{"id":"LR-1"}`)
	s.up.Store(true)
	h := s.start(durableTap(wiretap.Redact(redact.PHI(key)), wiretap.PayloadOnly, wiretap.MessageID(dsl.Expr("body.id"))))
	if got := h.Mock("mock:observer").Await(1)[0].Headers; got.Get("tap_original_message_id") != "LR-1" || got.Get("tap_source_position") != "in/0" {
		t.Errorf("the copy's headers are %v", got)
	}
}
