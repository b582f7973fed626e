package option

import (
	"fmt"
	"slices"
	"strings"
)

// Unknown returns the error for a name that is not in valid. The error suggests the nearest valid name, or lists all of
// them if none is near.
func Unknown(kind, name string, valid []string) error {
	switch best := Nearest(name, valid); {
	case best != "":
		return fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, best)
	case len(valid) == 0:
		return fmt.Errorf("unknown %s %q; there is none to choose here", kind, name)
	default:
		return fmt.Errorf("unknown %s %q; use %s", kind, name, OneOf(slices.Sorted(slices.Values(valid))))
	}
}

// NotAmong is like [Unknown], but lists all the valid names even if it suggests one.
func NotAmong(kind, name string, valid []string) error {
	err := Unknown(kind, name, valid)
	if len(valid) > 1 && Nearest(name, valid) != "" {
		err = fmt.Errorf("%w Use %s", err, OneOf(slices.Sorted(slices.Values(valid))))
	}
	return err
}

// Nearest returns the valid name of which name is most likely a misspelling, or "" if none is near. It allows one edit
// for a name shorter than 8 bytes, and two edits for a longer name.
func Nearest(name string, valid []string) string {
	const long = 8
	return within(min(1+len(name)/long, 2, len(name)-1), name, valid)
}

// within returns the nearest valid name whose edit distance from name is at most slips, or "".
func within(slips int, name string, valid []string) string {
	best, least := "", slips+1
	for _, candidate := range slices.Sorted(slices.Values(valid)) {
		if d := distance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// OneOf lists choices as "a, b or c".
func OneOf(choices []string) string {
	if len(choices) < 2 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:len(choices)-1], ", ") + " or " + choices[len(choices)-1]
}

// distance returns the edit distance between a and b: the number of letters that are inserted, deleted, replaced or
// swapped with a neighbour.
func distance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			replaced := above[j]
			if a[i] != b[j] {
				replaced++
			}
			if row[j+1] = min(replaced, row[j]+1, above[j+1]+1); i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
