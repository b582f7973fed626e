package inquiry

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// A verdict is what a reconciliation concludes about a message. If the evidence gives two verdicts, the higher wins.
// For example, a message that was sampled out once and stored on redelivery counts as stored.
type verdict uint8

const (
	unknown verdict = iota
	copied
	disabled
	sampledOut
	filtered
	lost
	stub
	erased
	stored
)

const missing = "missing"

// Verdicts lists the keys of [Report.Counts], in display order.
var Verdicts = []string{"stored", trail.Filtered, trail.SampledOut, trail.Stub, trail.Disabled, "erased", missing}

var verdictNames = [...]string{
	unknown: missing, copied: missing, lost: missing, disabled: trail.Disabled, sampledOut: trail.SampledOut, filtered: trail.Filtered,
	stub: trail.Stub, erased: "erased", stored: "stored",
}

// An item is a source message that a reconciliation must account for.
type item struct {
	place, lane string
	name        string // the file name, if the message is a file
	copy        copyID // set if the item is a store's entry or a tap's copy
	seq, time   int64
	verdict     verdict
	guessed     bool   // the verdict may belong to a twin instead
	tap         string // the tap that copied or lost the message
	twin        *item  // the next item with the same position
}

// A copyID identifies one of a tap's copies. It distinguishes the parts of a split, which share a position.
type copyID struct{ tap, id string }

func copyOf(e archive.Entry) copyID {
	return copyID{e.Tap, strings.Clone(route.Text(e.Message.Headers.Get("tap_copy_id")))} // a substring would keep the whole entry in memory
}

// placeOf returns a key that all copies of one message share: the message's position, or its channel and ID if it has
// no position.
func placeOf(e archive.Entry) string {
	return strings.Clone(cmp.Or(e.Position(), "\x00"+e.Channel+"\x00"+e.MessageID))
}

// A book is a reconciliation's working set. It lists the items in source order, and indexes them by position.
//
// Items with the same position are called twins. For example, a file's position is derived from its size and time, so
// two files can share one.
type book struct {
	items  []*item
	places map[string]*item
	// names indexes files by name. It matches entries from earlier versions of Sakia, which have no position.
	names map[string]*item
	// copies indexes the items that are themselves a tap's copies. The key is the original's position, because that is
	// the position which a store records.
	copies map[string][]*item
	// used contains the entries already matched to one of several twin files, so that no entry accounts for two files.
	used    map[[2]string]bool
	secrets []pseudonym.Func
}

func newBook(secrets []pseudonym.Func) *book {
	return &book{places: map[string]*item{}, names: map[string]*item{}, copies: map[string][]*item{}, used: map[[2]string]bool{}, secrets: secrets}
}

func (b *book) add(it *item) {
	it.twin = b.places[it.place]
	if b.items, b.places[it.place] = append(b.items, it), it; it.name != "" {
		b.names[it.name] = it
	}
}

func (b *book) addCopy(it *item, cp *route.Exchange) {
	kept := archive.Keep(cp, time.Time{})
	e := archive.Entry{Channel: kept.Origin.Channel, Tap: route.Text(cp.Headers.Get("tap_id")), MessageID: kept.Origin.ID, Message: kept}
	it.copy, b.copies[placeOf(e)] = copyOf(e), append(b.copies[placeOf(e)], it)
}

func (b *book) twins(place string) (all []*item) {
	for it := b.places[place]; it != nil; it = it.twin {
		all = append(all, it)
	}
	return all
}

// findEntry marks the items of which e is a copy as stored, or as stubs, and reports whether there were any.
func (b *book) findEntry(e archive.Entry) (found bool) {
	v, name, own := stored, route.Text(e.Message.Headers.Get(route.FileNameHeader)), copyOf(e)
	if e.Message.Headers.Get("tap_stub") != nil {
		v = stub
	}
	for _, it := range b.copies[placeOf(e)] {
		if it.copy == own {
			it.verdict, found = max(it.verdict, v), true
		}
	}
	twins := b.twins(placeOf(e))
	if it := b.names[name]; e.Position() == "" && it != nil && it.time <= e.Time.UnixMilli() {
		twins = []*item{it}
	}
	if len(twins) > 1 && twins[0].name != "" {
		if evidence := [2]string{twins[0].place, name + "\x00" + e.MessageID + string(keysIn(e.Message))}; !b.used[evidence] {
			b.used[evidence] = true
			give(twins, func(it *item) bool { return it.name == name || b.isRedactedName(it.name, e) }, v)
		}
		return true
	}
	for _, it := range twins {
		if it.seq == 0 || it.copy.tap != own.tap || it.copy.id == "" || own.id == "" || it.copy == own {
			it.verdict, found = max(it.verdict, v), true
		}
	}
	return found
}

func (b *book) isRedactedName(name string, e archive.Entry) bool {
	return slices.ContainsFunc(b.secrets, func(hash pseudonym.Func) bool {
		return e.MessageID == hash(name) || keysIn(e.Message).Shares(trail.Key(trail.IDKey, hash(name)))
	})
}

// give assigns a verdict to one of several twin files. It chooses the file for which names returns true. If there is no
// such file, it guesses, and chooses any file that has no verdict yet. A guess that a named verdict displaces moves to
// another file.
func give(files []*item, names func(*item) bool, v verdict) {
	if i := slices.IndexFunc(files, names); i >= 0 {
		guess := files[i].verdict
		if !files[i].guessed {
			files[i].verdict = max(guess, v)
			return
		}
		files[i].verdict, files[i].guessed, v = v, false, guess
	}
	if i := slices.IndexFunc(files, func(it *item) bool { return it.verdict == unknown }); i >= 0 && verdictNames[v] != missing {
		files[i].verdict, files[i].guessed = v, true
	}
}

// find assigns a verdict to the items at a position, and returns them. Among twin files, it chooses by tag (see
// [trail.Tag]).
func (b *book) find(position string, tag uint16, v verdict) []*item {
	for _, it := range b.copies[position] {
		if v == erased {
			it.verdict = max(it.verdict, v)
		}
	}
	twins := b.twins(position)
	if len(twins) > 1 && twins[0].name != "" {
		give(twins, func(it *item) bool { return trail.Tag(it.name) == tag }, v)
		return slices.DeleteFunc(twins, func(it *item) bool { return trail.Tag(it.name) != tag })
	}
	for _, it := range twins {
		it.verdict = max(it.verdict, v)
	}
	return twins
}

var recorded = map[string]verdict{
	trail.Copied: copied, trail.Stub: copied, trail.Disabled: disabled, trail.SampledOut: sampledOut, trail.Filtered: filtered, trail.Dropped: lost, trail.Failed: lost,
}

func (b *book) findRecord(r trail.Record, tap string) {
	if v := recorded[r.Outcome]; r.Position != "" && (r.Arrival == 0 || r.Revision == 1) { // later revisions repeat the outcome
		for _, it := range b.find(r.Position, r.Tag, v) {
			if it.verdict == v {
				it.tap = tap
			}
		}
	}
}

// why explains, as far as the trails show, why an item is missing.
func (b *book) why(it *item) string {
	if it.name != "" && slices.ContainsFunc(b.twins(it.place), func(twin *item) bool { return twin.guessed }) {
		return "no tap has a record of it; the missing file may instead be another of the same size and time"
	}
	switch it.verdict {
	case copied:
		return "the tap " + it.tap + " has copied it, and the copy has not arrived"
	case lost:
		return "the tap " + it.tap + " has dropped its copy, or failed to send it"
	}
	return "no tap has a record of it"
}
