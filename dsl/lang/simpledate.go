package lang

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
)

var dateCommand = regexp.MustCompile(`^(.+?)((?:[+-]\d[\dhmsd]*)*)$`)

// parseDate reads COMMAND[:ZONE][:PATTERN], where the command may end in offsets such as +1h30m.
func parseDate(text string, zoned bool) (term, error) {
	command, pattern, formatted := strings.Cut(text, ":")
	zone := time.Local
	var err error
	if zoned {
		var name string
		name, pattern, formatted = strings.Cut(pattern, ":")
		if zone, err = time.LoadLocation(name); err != nil {
			return nil, err
		}
	}
	m := dateCommand.FindStringSubmatch(command)
	if m == nil {
		return nil, errors.New("write date:now:PATTERN")
	}
	var offset time.Duration
	for part := range strings.FieldsSeq(strings.NewReplacer("+", " +", "-", " -").Replace(m[2])) {
		d, err := option.Duration(part[1:])
		if err != nil {
			return nil, err
		} else if part[0] == '-' {
			d = -d
		}
		offset += d
	}
	moment := term(func(frame) (any, error) { return time.Now(), nil })
	if m[1] == "file" {
		moment, err = parseFile("modified")
	} else if m[1] != "now" && m[1] != "millis" {
		moment, err = parseFunction(m[1])
	}
	format, formatErr := dateFormat(pattern)
	return moment.then(func(v any) (any, error) {
		t, ok := v.(time.Time)
		if !ok {
			millis, err := java.Int(v)
			if t = time.UnixMilli(int64(millis)); err != nil {
				return nil, err
			}
		}
		if t = t.Add(offset).In(zone); m[1] == "millis" {
			return int(t.UnixMilli()), nil
		} else if formatted {
			return format(t), nil
		}
		return t, nil
	}), errors.Join(err, formatErr)
}

var (
	dateField = regexp.MustCompile(`'[^']*'|y+|M+|d+|H+|h+|m+|s+|S+|E+|X+|D+|[a-zA-Z]|[^'a-zA-Z]+`)
	// dateLayouts maps the fields of Java's SimpleDateFormat to Go's time layouts.
	dateLayouts = map[string]string{
		"y": "2006", "yy": "06", "yyyy": "2006", "M": "1", "MM": "01", "MMM": "Jan", "MMMM": "January", "d": "2", "dd": "02", "DDD": "002",
		"HH": "15", "h": "3", "hh": "03", "m": "4", "mm": "04", "s": "5", "ss": "05", "a": "PM",
		"E": "Mon", "EEE": "Mon", "EEEE": "Monday", "z": "MST", "Z": "-0700", "X": "Z07", "XX": "Z0700", "XXX": "Z07:00",
	}
)

func dateFormat(pattern string) (func(time.Time) string, error) {
	fields := dateField.FindAllString(pattern, -1)
	write := func(field string, t time.Time) (string, bool) {
		switch layout, ok := dateLayouts[field]; {
		case ok:
			return t.Format(layout), true
		case field == "H":
			return fmt.Sprint(t.Hour()), true
		case field == "SSS":
			return fmt.Sprintf("%03d", t.Nanosecond()/1e6), true
		case field == "''":
			return "'", true
		}
		return strings.Trim(field, "'"), !strings.ContainsFunc(field[:1], func(r rune) bool { return 'a' <= r|' ' && r|' ' <= 'z' })
	}
	for _, field := range fields {
		if _, ok := write(field, time.Time{}); !ok {
			return nil, fmt.Errorf("the date field %s is not supported", field)
		}
	}
	return func(t time.Time) string {
		var out strings.Builder
		for _, field := range fields {
			text, _ := write(field, t)
			out.WriteString(text)
		}
		return out.String()
	}, nil
}
