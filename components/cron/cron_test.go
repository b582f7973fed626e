package cron

import (
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestAChangeOfTheClocksNeitherSkipsNorRepeatsADailyJob(t *testing.T) {
	const spring, autumn = "2026-03-28T12:00:00+01:00", "2026-10-24T12:00:00+02:00"
	for _, tt := range []struct{ schedule, from, want string }{
		{"30 2 * * *", spring, "29 03:00 CEST, 30 02:30 CEST"},
		{"30 2 * * *", autumn, "25 02:30 CEST, 26 02:30 CET"},
		{"30 * * * *", "2026-10-25T02:00:00+02:00", "25 02:30 CEST, 25 02:30 CET, 25 03:30 CET"},
		{"30 * * * *", "2026-03-29T01:00:00+01:00", "29 01:30 CET, 29 03:30 CEST"},
	} {
		s := testenv.Must(newSource(nil, options{Schedule: tt.schedule, Zone: "Europe/Madrid"})).(source)
		at := testenv.Must(time.Parse(time.RFC3339, tt.from))
		var fired []string
		for range strings.SplitSeq(tt.want, ",") {
			at = s.next(at.In(s.zone)).In(s.zone)
			fired = append(fired, at.Format("02 15:04 MST"))
		}
		if got := strings.Join(fired, ", "); got != tt.want {
			t.Errorf("%s after %s fires on %s, want %s", tt.schedule, tt.from, got, tt.want)
		}
	}
}
