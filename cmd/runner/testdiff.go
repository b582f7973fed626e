package runner

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// compare returns one line for each difference between got and the expected outcome o.
func (o outcome) compare(got outcome) []string {
	lines := compareLists("result", o.Results, got.Results)
	for _, name := range union(o.Mocks, got.Mocks) {
		want, have := o.Mocks[name], got.Mocks[name]
		if slices.Contains(o.Unordered, name) {
			have = arrange(have, want)
		}
		if !strings.ContainsAny(name, ": ") { // otherwise the name is the URI of an isolated route's endpoint
			name = "mock:" + name
		}
		lines = append(lines, compareLists(name+", message", want, have)...)
	}
	return lines
}

func union[T any](a, b map[string]T) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// arrange reorders messages so that, where possible, each has the same index as the message in like that it matches.
func arrange(messages, like []message) []message {
	messages = slices.Clone(messages)
	placed := make([]bool, len(messages))
	for i, want := range like[:min(len(like), len(messages))] {
		for j, m := range messages {
			if !placed[j] && want.compare(m) == nil {
				messages[i], messages[j], placed[i] = m, messages[i], true
				break
			}
		}
	}
	return messages
}

func compareLists(what string, want, got []message) (lines []string) {
	for i := range max(len(want), len(got)) {
		var differences []string
		switch {
		case i >= len(got):
			differences = []string{"missing: want " + show(want[i].Body, 0)}
		case i >= len(want):
			differences = []string{"unexpected: got " + show(got[i].Body, 0)}
		default:
			differences = want[i].compare(got[i])
		}
		for _, d := range differences {
			lines = append(lines, fmt.Sprintf("%s %d: %s", what, i+1, d))
		}
	}
	return lines
}

func (m message) compare(got message) (lines []string) {
	if want := m.Failed != nil && *m.Failed; want && got.err == nil {
		lines = append(lines, "want a failure, got none")
	} else if !want && got.err != nil {
		lines = append(lines, "failed: "+cell(got.err.Error()))
	}
	lines = append(lines, compareValues("body", m.Body, got.Body)...)
	header := func(m message, name string) *value {
		if v, ok := m.Headers[name]; ok {
			return &v
		}
		return nil
	}
	for _, name := range union(m.Headers, got.Headers) {
		lines = append(lines, compareValues("header "+cell(name), header(m, name), header(got, name))...)
	}
	return lines
}

func compareValues(what string, want, got *value) []string {
	at := 0
	if want != nil && got != nil {
		if want.text == got.text || want.text == got.inJava {
			return nil
		}
		for at < min(len(want.text), len(got.text)) && want.text[at] == got.text[at] {
			at++
		}
	} else if want == got {
		return nil
	}
	return []string{fmt.Sprintf("%s\n      want %s\n      got  %s", what, show(want, at), show(got, at))}
}

// show quotes a value. If the value is long, show quotes only the part around the byte offset at.
func show(v *value, at int) string {
	const before, after = 40, 80
	if v == nil {
		return "nothing"
	}
	start, end := max(0, at-before), min(len(v.text), at+after)
	text := strconv.Quote(strings.ToValidUTF8(v.text[start:end], ""))
	if start > 0 {
		text = "…" + text
	}
	if end < len(v.text) {
		text += "…"
	}
	return text
}
