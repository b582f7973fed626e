package inquiry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/journal"
	"github.com/sakia-go/sakia/internal/letters"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

// This file contains a sweep's search of each kind of storage.

func (s *sweep) spools(ctx context.Context) error {
	lists, err := s.State.Lists(ctx, spool.Kind, "")
	revised := map[string]bool{}
	for i := 0; i < len(lists) && err == nil; i++ {
		var some bool
		if some, err = s.siftList(ctx, lists[i].List, "spool "+lists[i].Name, 0, true); some {
			revised[lists[i].Name] = true
		}
	}
	for name := range revised { // the audit entry tells running engines to drop the copies from memory
		err = cmp.Or(err, s.audited(ctx, spool.ErasedAction, "spool "+name, s.subject, func() error { return nil }))
	}
	if len(revised) > 0 && err == nil {
		return backoff.Sleep(ctx, 2*time.Second) // engines poll the audit log every second
	}
	return err
}

// journals searches the rows that are waiting for a lake's next file.
func (s *sweep) journals(ctx context.Context) error {
	lists, err := s.State.Lists(ctx, "lake", "")
	for i := 0; i < len(lists) && err == nil; i++ {
		_, err = s.siftList(ctx, lists[i].List, "rows that wait for lake:"+lists[i].Name, journal.HeaderSize, false)
	}
	return err
}

// siftList searches a list in which each entry is header bytes followed by spool records. It reports whether it erased
// any record.
func (s *sweep) siftList(ctx context.Context, l state.List, place string, header int, undelivered bool) (revised bool, err error) {
	for e, err := range spool.Entries(ctx, s.State, l, 0) {
		if err != nil {
			return revised, err
		}
		start := min(header, len(e.Data))
		kept, gone := slices.Clone(e.Data[:start]), 0
		for r, damage := range spool.Records(e.Data[start:]) {
			ex := &route.Exchange{}
			if damage != nil || ex.UnmarshalBinary(r.Payload) != nil {
				ex = route.NewExchange(r.Payload)
			}
			erase, err := s.sift(ctx, find{place: place, ref: cmp.Or(ex.Origin.Position, "a copy"), message: ex, undelivered: undelivered})
			switch {
			case err != nil:
				return revised, err
			case erase:
				gone++
			case damage != nil:
				kept = append(kept, r.Payload...)
			default:
				kept = spool.Append(kept, r)
			}
		}
		if gone == 0 {
			continue
		}
		evidence, err := state.EvidenceOf(s.State)
		if revised = true; err == nil {
			err = evidence.Revise(ctx, l, state.Entry{Seq: e.Seq, Count: max(e.Count-gone, 0), Data: kept})
		}
		if err != nil {
			return revised, err
		}
	}
	return revised, nil
}

func (s *sweep) deadLetters(ctx context.Context) error {
	channels, err := s.channels(ctx, "")
	for _, c := range channels {
		if strings.HasPrefix(c.name, "store:") { // sweep.stores covers its entries, so read only the held dead letters
			c.uri = route.URI{}
		}
		remain := 0
		if err := s.eachLetter(ctx, c, func(l *letter) (bool, error) {
			if theirs, _ := s.is(ctx, l.original, l.keys); theirs {
				if l.keys = s.keys; l.inChannel && !l.removable { // match on the original, even if it was edited
					remain++
				}
			}
			return s.siftLetter(ctx, l)
		}); errors.Is(err, errUnread) {
			s.Unreached = append(s.Unreached, err.Error())
		} else if err != nil {
			s.Faults = append(s.Faults, err.Error())
		}
		if remain > 0 && s.erasure != nil {
			s.Unreached = append(s.Unreached, fmt.Sprintf("%s keeps %s until its retention expires; Sakia never shows or redrives a dead letter that is erased here", c.name, count(remain, "dead letter", "dead letters")))
		}
	}
	return err
}

func (s *sweep) siftLetter(ctx context.Context, l *letter) (erase bool, err error) {
	if l.isGone() {
		return l.removable && s.apply, nil
	}
	f := find{place: "dead letters of " + l.Channel, ref: l.ID, message: l.current, keys: l.keys, undelivered: isUndelivered(l.Status)}
	if erase, err = s.sift(ctx, f); erase {
		var change letters.Change
		s.blank(&change, l, letters.Erased)
		err = s.State.Write(ctx, change.Batch)
	}
	return erase, err
}

func isUndelivered(status string) bool { return status == letters.Open || status == letters.Queued }

// A scan is the result of searching one store for the person's entries, up to the entry numbered through.
type scan struct {
	through    int64
	entries    []archive.Entry
	mentions   []string
	unreadable int
	why        error
}

// scan reads every entry that an earlier scan has not read. The index alone is not enough, since some entries may not
// have come through a tap with keys.
func (s *sweep) scan(ctx context.Context, name string, store *archive.Store) (*scan, error) {
	own, indexed := archive.Internal(private.Key, store), map[int64]bool{}
	for e, err := range own.Find(ctx, s.keys) {
		if indexed[e.Seq] = true; e.Seq == 0 {
			return nil, err
		}
	}
	s.scans[name] = cmp.Or(s.scans[name], &scan{})
	found := s.scans[name]
	for e, err := range own.All(ctx, archive.Selection{After: found.through}) {
		if found.through = e.Seq; e.Seq == 0 {
			return nil, err
		}
		theirs, mentions := indexed[e.Seq], false
		if err != nil && (!theirs || s.erasure == nil) {
			found.unreadable, found.why = found.unreadable+1, err
		} else if !theirs {
			s.Engine.Scope().Adopt(e.Message)
			revived, _ := route.Internal(private.Key).Revive(s.Engine, e.Message, true) // a dead letter's keys are in its envelope
			theirs, mentions = s.is(ctx, e.Message, revived.Keys)
		}
		if theirs {
			found.entries = append(found.entries, e)
		} else if mentions {
			found.mentions = append(found.mentions, fmt.Sprint("entry ", e.Seq))
		}
	}
	return found, nil
}

func (s *sweep) stores(ctx context.Context) error {
	heads, _, err := archive.Chains(ctx, s.State)
	for i := 0; i < len(heads) && err == nil; i++ {
		err = s.siftStore(ctx, heads[i])
	}
	return err
}

func (s *sweep) siftStore(ctx context.Context, head state.Head) error {
	place := "store:" + head.Name
	store, err := s.store(ctx, head.Name)
	if err != nil {
		return err
	}
	found, err := s.scan(ctx, head.Name, store)
	if err != nil {
		return err
	} else if s.mentions[place] = found.mentions; found.unreadable > 0 {
		s.Faults = append(s.Faults, fmt.Sprintf("%s of %s cannot be read, such as %v", count(found.unreadable, "entry", "entries"), place, found.why))
	}
	var numbers []int64
	for _, e := range found.entries {
		f := find{place: place, ref: fmt.Sprint("entry ", e.Seq), message: e.Message}
		if f.undelivered, err = s.isOpenLetter(ctx, store, head.Name, e); err != nil {
			return err
		}
		stays := cmp.Or(s.minRetention(place, e.Stored), s.minRetention(e.Tap, e.Time))
		if head.Hold != "" && s.erasure != nil {
			stays, s.Refusal = "it is under a legal hold", fmt.Sprintf("%s is under a legal hold: %s", place, head.Hold)
		}
		if erase, err := s.take(f, stays); err != nil {
			return err
		} else if erase {
			numbers = append(numbers, e.Seq)
		}
	}
	if numbers == nil {
		return nil
	}
	return store.Erase(ctx, s.record(), numbers)
}

func (s *sweep) isOpenLetter(ctx context.Context, store *archive.Store, name string, e archive.Entry) (bool, error) {
	if e.Message == nil || !isLetter(e.Message) || e.Tap != "" {
		return false, nil
	}
	resent, err := s.resentOf(ctx, store, name)
	if err != nil {
		return false, err
	}
	b := s.asBrowsed(name, e, resent)
	l, err := s.load(ctx, letters.Ref{Channel: "store:" + name, ID: route.Internal(private.Key).LetterID(b.Message)}, b)
	return err == nil && isUndelivered(l.Status), err
}

func (s *sweep) lakes(ctx context.Context) error {
	endpoints, err := catalogue.Endpoints.All(ctx, s.State)
	for _, e := range endpoints {
		if u, err := route.ParseURI(e.URI); err != nil || u.Scheme != "lake" || e.Use != catalogue.Written {
			continue
		} else if _, err := route.Internal(private.Key).Browse(ctx, s.Engine, u, route.Range{}, func(b route.Browsed) (bool, error) {
			return s.sift(ctx, find{place: e.Name, ref: b.Message.Origin.Position, message: b.Message})
		}); errors.Is(err, route.ErrNotFound) {
			s.Unreached = append(s.Unreached, e.Name+", which has no file yet, or is on another machine")
		} else if err != nil {
			s.Faults = append(s.Faults, err.Error())
		}
	}
	return err
}

// trails exports or erases the person's trail records. An erasure keeps the records if it keeps any of the person's
// messages, since the records show where those messages are.
func (s *sweep) trails(ctx context.Context) error {
	stays := ""
	if slices.ContainsFunc(s.Holdings, func(h Holding) bool { return h.Stays != "" }) {
		stays = "they describe messages that are kept"
	}
	_, trails, err := archive.Chains(ctx, s.State)
	for _, from := range trails {
		t := &tracing{Desk: s.Desk, query: s.query, most: -1}
		err := t.findRecords(ctx, from, s.keys)
		if s.count(from.String(), stays, len(t.journeys)); err == nil && len(t.journeys) > 0 && s.erasure == nil {
			t.addJourneys()
			err = s.export(Item{Place: from.String(), Events: t.Events})
		} else if err == nil && len(t.journeys) > 0 && s.apply && stays == "" {
			err = from.Forget(ctx, s.record(), s.keys)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// nameTheRest lists the places that a sweep cannot search, and the messages that only mention the person.
func (s *sweep) nameTheRest(ctx context.Context) error {
	const shown = 5
	for _, place := range slices.Sorted(maps.Keys(s.mentions)) {
		if refs := s.mentions[place]; len(refs) > 0 {
			s.Unreached = append(s.Unreached, fmt.Sprintf("%s has the value in %s, but not as the key %s: %s", place,
				count(len(refs), "further message", "further messages"), s.name, strings.Join(refs[:min(len(refs), shown)], ", ")))
		}
	}
	for _, owner := range s.uncompiled {
		s.Unreached = append(s.Unreached, fmt.Sprintf("messages that have not passed %s, whose key %s has an expression that cannot be evaluated here", owner, s.name))
	}
	endpoints, err := catalogue.Endpoints.All(ctx, s.State)
	searched := map[string]bool{}
	for _, e := range endpoints {
		searched[e.Name] = searched[e.Name] || e.Use == catalogue.Letters || strings.HasPrefix(e.Name, "store:") || strings.HasPrefix(e.Name, "lake:")
	}
	for _, name := range slices.Sorted(maps.Keys(searched)) {
		if !searched[name] {
			s.Unreached = append(s.Unreached, name)
		}
	}
	for _, other := range [][2]string{{"group", "open groups of an aggregate or a resequencer"}, {"saga", "sagas that have not ended"}, {"monitor", "notes of monitors"}} {
		if lists, listErr := s.State.Lists(ctx, other[0], ""); len(lists) > 0 || listErr != nil {
			s.Unreached, err = append(s.Unreached, "the state layer's "+other[1]), cmp.Or(err, listErr)
		}
	}
	for e, logErr := range s.Engine.AuditLog(ctx, 0) {
		if err = cmp.Or(err, logErr); s.distinctive && !pseudonym.Is(s.value) && strings.Contains(e.Target+e.Value, s.value) {
			s.Unreached = append(s.Unreached, "the audit log, which has the value in a search or a filter that an operator has typed")
			break
		}
	}
	return err
}
