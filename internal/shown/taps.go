package shown

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sakia-go/sakia/route"
)

// TapColumns are the headings of the tap catalogue.
const TapColumns = "tap,state,source,destination,owner,purpose,legal basis,delivery,copy mode,selection,redaction,retention,review by,expires,copies,copies a month,storage a month"

// TapState returns "live", "disabled", "expired" or "enabled".
func TapState(t route.TapStatus) string {
	switch {
	case t.Live:
		return "live"
	case !t.Enabled:
		return "disabled"
	case !t.Expires.IsZero() && time.Now().After(t.Expires):
		return "expired"
	}
	return "enabled"
}

// TapRow returns a cell for each of [TapColumns].
func TapRow(t route.TapStatus) []string {
	mode, selection, expires, volume := t.CopyMode, cmp.Or(t.When, "all"), "", []string{"", "", ""}
	if t.Fields != nil {
		mode += ": " + strings.Join(t.Fields, ", ")
	}
	if t.Percent < 100 {
		selection = fmt.Sprintf("%v%% of %s", t.Percent, selection)
	}
	if !t.Expires.IsZero() {
		expires = t.Expires.UTC().Format(time.RFC3339)
	}
	if t.Volume.Seconds > 0 {
		volume = []string{fmt.Sprint(t.Delivered), fmt.Sprint(t.Volume.MonthlyCopies), humanize.Bytes(uint64(t.Volume.MonthlyBytes))}
	}
	return append([]string{
		t.ID, TapState(t), t.Source, t.Destination, t.Owner, t.Purpose, t.LegalBasis, t.Delivery, mode, selection, cmp.Or(t.Redaction, "none"), t.Retention, t.ReviewBy, expires,
	}, volume...)
}
