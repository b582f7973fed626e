package redact

import (
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/edi"
)

// A record is a run of nodes about one patient, such as a message in a batch or a row in a table.
type record struct {
	from    int32
	patient string
}

func (t *tree) beginRecord(i int32) { t.records = append(t.records, record{from: i}) }

// setPatient sets the patient of the current record and of the message, unless they already have one.
func (t *tree) setPatient(id string) {
	if len(t.records) > 0 {
		r := &t.records[len(t.records)-1]
		r.patient = cmp.Or(r.patient, id)
	}
	t.patient = cmp.Or(t.patient, id)
}

func (t *tree) patientAt(i int32) string {
	after, _ := slices.BinarySearchFunc(t.records, i+1, func(r record, i int32) int { return int(r.from - i) })
	if after == 0 {
		return t.patient
	}
	return cmp.Or(t.records[after-1].patient, t.patient)
}

// parseDate checks whether s is a date such as 2026-04-07 or 20260407, optionally followed by a time. It returns the
// length of the date part.
func parseDate(s string) (length int, ok bool) {
	if len(s) < 8 || len(s) > 35 || s[:2] != "19" && s[:2] != "20" || !isDigit(s[2]) || !isDigit(s[3]) {
		return 0, false
	}
	month, day, length := s[4:6], s[6:8], 8
	if s[4] == '-' && len(s) >= 10 && s[7] == '-' {
		month, day, length = s[5:7], s[8:10], 10
	}
	if !isDigits(month) || !isDigits(day) || month < "01" || month > "12" || day < "01" || day > "31" {
		return 0, false
	}
	for i := length; i < len(s); i++ {
		if c := s[i]; !isDigit(c) && c != ':' && c != 'T' && c != 'Z' && c != '.' && c != '+' && c != '-' && c != ' ' {
			return 0, false
		}
	}
	return length, length == 10 || len(s) < 15 || !isDigits(s[:15]) // more digits than a timestamp has make it a number
}

const (
	yearPattern  = `((?:19|20)\d\d)`
	monthPattern = `(?:jan|ene|feb|f[eé]v|m[aä]r|a[pbv]r|ma[yi]|ju[nli]|a[ug][go]|ao[uû]|sep|o[ck]t|nov|d[eéi][cz])\pL{0,7}\.?`
)

// anyDate finds a date in text, together with any time after it. It matches ISO 8601, numeric dates with the day and
// month in either order, and dates with the month's name in English, French, German or Spanish.
var anyDate = regexp.MustCompile(`(?i)\b(?:` + yearPattern + `[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]` + yearPattern +
	`|(?:\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:de )?` + monthPattern + `[ -](?:de )?|` + monthPattern + ` \d\d?,? )` + yearPattern +
	`)(?:(?:T|,? )\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?)?\b`)

// isAnyDate reports whether a value is a date and nothing else, however it is spelled.
func isAnyDate(value string) bool {
	_, ok := parseDate(value)
	return ok || len(value) < 48 && mayHaveDate(value) && anyDate.FindString(value) == value
}

// mayHaveDate is a cheap test that lets most values skip anyDate, which is slow.
func mayHaveDate(value string) bool {
	return (strings.Contains(value, "20") || strings.Contains(value, "19")) && countDigits(value) >= 5 && strings.ContainsAny(value, "-/. ")
}

// hasTimeOfDay reports whether a date has a time other than midnight, which a date of birth seldom has.
func hasTimeOfDay(date string) bool {
	if colon := strings.IndexByte(date, ':'); colon >= 3 {
		return !strings.HasPrefix(date[colon-2:], "00:00") && (date[colon-3] != '+' && date[colon-3] != '-')
	}
	length, ok := parseDate(date)
	return ok && len(date) >= length+4 && isDigits(date[length:length+4]) && date[length:length+4] != "0000"
}

// changeDate truncates the dates in a value to their year, or shifts them. If class c says that the value is a date but
// no date can be parsed, the value is removed.
func (t *tree) changeDate(i int32, value string, c class) {
	patient := t.patientAt(i)
	// Shifting needs a patient and an unambiguous order of day and month. Without them, only the year is kept.
	shift := patient != "" && (c == toShift || c != toYear && t.dates == DatesShift)
	changed, found := value, false
	if length, ok := parseDate(value); ok && (c != open || t.nodes[i].class != fixed || length == 10 || len(value) > 8) {
		changed, found = t.wholeDate(value, length, shift, patient), true
	} else if mayHaveDate(value) {
		changed = t.datesIn(value, shift, patient)
		found = changed != value
	}
	// Safe Harbor counts a birth year as an identifier once the person is over 89.
	tooOld := c == born && changed[:min(len(changed), 4)] < time.Now().AddDate(-89, 0, 0).Format("2006")
	switch {
	case c != open && (!found || tooOld):
		t.lose(i, strictDates)
	case changed != value && t.nodes[i].vocabulary != 0 && len(changed) == 4 && len(value) >= 10 && value[4] == '-':
		t.setFate(i, replaced, changed+"-01-01", strictDates) // a schema would reject a bare year as a date
	case changed != value:
		t.setFate(i, replaced, changed, strictDates)
	}
}

// changeDatesIn applies the policy's Dates setting to text, which is the scrubbed value of node i.
func (t *tree) changeDatesIn(text string, i int32) string {
	if t.dates == "" {
		return text
	}
	patient := t.patientAt(i)
	return t.datesIn(text, patient != "" && t.dates == DatesShift, patient)
}

func (t *tree) datesIn(text string, shift bool, patient string) string {
	return anyDate.ReplaceAllStringFunc(text, func(date string) string {
		if length, ok := parseDate(date); ok && shift {
			return t.wholeDate(date, length, shift, patient)
		}
		return strings.Join(anyDate.FindStringSubmatch(date)[1:], "")
	})
}

func (t *tree) wholeDate(value string, length int, shift bool, patient string) string {
	layout := time.DateOnly
	if length == 8 {
		layout = "20060102"
	}
	if date, err := time.Parse(layout, value[:length]); err == nil && shift {
		days := 1 + int(binary.BigEndian.Uint32(t.digest("\x00shift\x00", patient))%365)
		rest := value[length:]
		if len(rest) == 9 && rest[0] == '-' { // an X12 date range
			if length, ok := parseDate(rest[1:]); ok {
				rest = "-" + t.wholeDate(rest[1:], length, shift, patient)
			}
		}
		return date.AddDate(0, 0, -days).Format(layout) + rest
	}
	// Where a bare year would be invalid, the date becomes the start of its year.
	if d, ok := t.syntax.(*delimiters); ok && d.Format != edi.HL7 {
		if len(value) == 17 && value[8] == '-' {
			return value[:4] + "0101-" + value[9:13] + "0101"
		}
		return value[:4] + "0101" + strings.Repeat("0", len(value)-8)
	}
	if length == 10 && strings.HasPrefix(value[10:], "T") {
		return value[:4] + "-01-01T00:00:00Z"
	}
	return value[:4]
}
