package avro

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/sakia-go/sakia/route/schema/internal/spelling"
)

// A clock describes a date or time logical type, whose value counts units since 1970 or since midnight.
type clock struct {
	layout string
	unit   time.Duration
}

const (
	day         = 24 * time.Hour
	timeLayout  = "15:04:05.999999"
	localLayout = "2006-01-02T15:04:05.999999999"
)

var clocks = map[string]clock{
	"date":        {time.DateOnly, day},
	"time-millis": {timeLayout, time.Millisecond}, "time-micros": {timeLayout, time.Microsecond},
	"timestamp-millis": {time.RFC3339Nano, time.Millisecond}, "local-timestamp-millis": {localLayout, time.Millisecond},
	"timestamp-micros": {time.RFC3339Nano, time.Microsecond}, "local-timestamp-micros": {localLayout, time.Microsecond},
	"timestamp-nanos": {time.RFC3339Nano, time.Nanosecond}, "local-timestamp-nanos": {localLayout, time.Nanosecond},
}

func (c clock) spell(n int64) string {
	if c.unit == day {
		return time.Unix(n*int64(day/time.Second), 0).UTC().Format(c.layout)
	}
	perSecond := int64(time.Second / c.unit)
	return time.Unix(n/perSecond, n%perSecond*int64(c.unit)).UTC().Format(c.layout)
}

func (c clock) read(text string) (int64, bool) {
	t, ok := spelling.Time(c.layout, text)
	if c.unit == day {
		return t.Unix() / int64(day/time.Second), ok
	} else if !strings.HasPrefix(c.layout, "2006") {
		t = t.AddDate(1970, 0, 0)
	}
	perSecond := int64(time.Second / c.unit)
	n := t.Unix() * perSecond
	return n + int64(t.Nanosecond())/int64(c.unit), ok && n/perSecond == t.Unix()
}

// durationLayout is ISO 8601 for Avro's months, days and milliseconds.
const durationLayout = "P%dM%dDT%d.%03dS"

func spellDuration(b []byte) string {
	word := binary.LittleEndian.Uint32
	return fmt.Sprintf(durationLayout, word(b), word(b[4:]), word(b[8:])/1000, word(b[8:])%1000)
}

func readDuration(text string) ([]byte, bool) {
	var months, days, seconds, millis uint32
	_, _ = fmt.Sscanf(text, durationLayout, &months, &days, &seconds, &millis) // validated below by formatting the result
	b, _ := binary.Append(nil, binary.LittleEndian, []uint32{months, days, seconds*1000 + millis})
	return b, spellDuration(b) == text
}
