package option

import (
	"fmt"
	"slices"
	"strings"
)

// Unknown returns the error for a name that is not among the valid ones. It suggests the nearest,
// or lists them all when none is near.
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

// NotAmong is [Unknown] with all the valid names, even if one is near.
func NotAmong(kind, name string, valid []string) error {
	err := Unknown(kind, name, valid)
	if len(valid) > 1 && Nearest(name, valid) != "" {
		err = fmt.Errorf("%w Use %s", err, OneOf(slices.Sorted(slices.Values(valid))))
	}
	return err
}

// Nearest returns the valid name that name is most likely a slip for, or "" if none is near. A short name
// may be one slip away, and a longer one two.
func Nearest(name string, valid []string) string {
	const long = 8
	return within(min(1+len(name)/long, 2, len(name)-1), name, valid)
}

// within returns the nearest of the valid names that are at most so many slips away.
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

// distance counts the letters that are added, dropped, replaced or swapped with their neighbour.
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
