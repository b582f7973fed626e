package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sakia-go/sakia/internal/mask"
)

// Diff returns a unified diff between the files of two versions, with secrets masked. If to is 0, Diff uses the latest
// version. If from is 0, Diff compares that version with the versions that it replaced.
func (m *Manager) Diff(ctx context.Context, from, to int) (string, error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := m.catchUp(ctx); err != nil {
		return "", err
	} else if len(m.records) == 0 {
		return "", engine.NotFound(errors.New("nothing has been deployed; give a file to compare with what is running"))
	}
	after, err := m.find(cmp.Or(to, len(m.records)))
	if err != nil {
		return "", err
	}
	var earlier []*record
	if from != 0 {
		before, err := m.find(from)
		if earlier = []*record{before}; err != nil {
			return "", err
		}
	} else {
		for _, id := range after.all() {
			earlier = append(earlier, m.before(id, after.Number))
		}
	}
	return diffs(earlier, after), nil
}

// DiffText is like [Manager.Diff], but compares the running routes with text.
func (m *Manager) DiffText(ctx context.Context, text Text) (string, error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	p, err := m.propose(Version{}, text, true)
	if err != nil || p.records == nil {
		return "", err
	}
	return m.diffFromRunning(p.records[0]), nil
}

func (m *Manager) diffFromRunning(after *record) string {
	var running []*record
	for _, id := range after.all() {
		running = append(running, m.textOf(id))
	}
	return diffs(running, after)
}

// textOf returns the running version of a route, even if that version is not in the history. It returns nil if the
// route is not running.
func (m *Manager) textOf(id string) *record {
	if _, runs := m.running[id]; !runs {
		return nil
	} else if p, ok := m.pins[id]; ok {
		return p.record
	}
	return m.files.records([]string{id}, "")[0]
}

func (r *record) label() string {
	switch {
	case r.Number > 0:
		return fmt.Sprintf("%s (version %d)", r.File, r.Number)
	case r.Action == File:
		return r.File + " (running)"
	}
	return r.File + " (new)"
}

// diffs returns one diff for each distinct text in earlier. An element of earlier is nil for a route that had no
// earlier version.
func diffs(earlier []*record, after *record) string {
	var seen []string
	var all strings.Builder
	for _, before := range earlier {
		if before != nil && !slices.Contains(seen, before.Text) {
			seen = append(seen, before.Text)
			all.WriteString(unified(before.label(), after.label(), before.Text, after.Text))
		}
	}
	if seen == nil {
		return unified("(none)", after.label(), "", after.Text)
	}
	return all.String()
}

// unified compares the unmasked lines but prints the masked lines, so that a changed secret still appears as a change.
func unified(oldLabel, newLabel, before, after string) string {
	tidy := func(text string) string {
		if text = strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"); text != "" {
			text += "\n"
		}
		return text
	}
	before, after = tidy(before), tidy(after)
	diff, _ := udiff.ToUnifiedDiff(oldLabel, newLabel, before, udiff.Lines(before, after), udiff.DefaultContextLines) // the edits are valid for this text
	olds, news := mask.Secrets(strings.Split(before, "\n")), mask.Secrets(strings.Split(after, "\n"))
	shift := 0 // a line's number in the new text, minus its number in the old
	for _, hunk := range diff.Hunks {
		at := hunk.FromLine - 1
		for i, line := range hunk.Lines {
			switch line.Kind {
			case udiff.Insert:
				hunk.Lines[i].Content, shift = news[at+shift]+"\n", shift+1
			case udiff.Delete:
				hunk.Lines[i].Content, at, shift = olds[at]+"\n", at+1, shift-1
			default: // mask a context line if it is a secret in either text
				hunk.Lines[i].Content = olds[at] + "\n"
				if hunk.Lines[i].Content == line.Content {
					hunk.Lines[i].Content = news[at+shift] + "\n"
				}
				at++
			}
		}
	}
	return diff.String()
}
