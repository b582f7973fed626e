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

// Diff returns how one version's file differs from another's, as a unified diff with the secrets masked. If from is 0, it is what
// the version has replaced. If to is 0 too, it is the latest.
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

// DiffText is [Manager.Diff] from what is running to a text.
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

// textOf returns the version that a route is running in, also if that is not in the history, or nil.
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

// diffs has one diff for each text among the earlier versions. A route that had none is nil there.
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

// unified compares the lines as they are and shows them masked, so that a secret which has changed shows as a change.
func unified(oldLabel, newLabel, before, after string) string {
	tidy := func(text string) string {
		if text = strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"); text != "" {
			text += "\n"
		}
		return text
	}
	before, after = tidy(before), tidy(after)
	diff, _ := udiff.ToUnifiedDiff(oldLabel, newLabel, before, udiff.Lines(before, after), udiff.DefaultContextLines) // the edits fit
	olds, news := mask.Secrets(strings.Split(before, "\n")), mask.Secrets(strings.Split(after, "\n"))
	shift := 0 // of the new text's lines against the old
	for _, hunk := range diff.Hunks {
		at := hunk.FromLine - 1
		for i, line := range hunk.Lines {
			switch line.Kind {
			case udiff.Insert:
				hunk.Lines[i].Content, shift = news[at+shift]+"\n", shift+1
			case udiff.Delete:
				hunk.Lines[i].Content, at, shift = olds[at]+"\n", at+1, shift-1
			default: // a line that is a secret in only one of the two is masked too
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
