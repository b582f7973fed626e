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

// A verdict is what has become of a message. Of two, the higher stands: one that was sampled out and then delivered again may be
// stored, and one tap's filter does not excuse another's loss.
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

// Verdicts are the names in [Report.Counts], in the order to show them in.
var Verdicts = []string{"stored", trail.Filtered, trail.SampledOut, trail.Stub, trail.Disabled, "erased", missing}

var verdictNames = [...]string{
	unknown: missing, copied: missing, lost: missing, disabled: trail.Disabled, sampledOut: trail.SampledOut, filtered: trail.Filtered,
	stub: trail.Stub, erased: "erased", stored: "stored",
}

// An item is a message that is to be accounted for.
type item struct {
	place, lane string
	name        string // of a file
	copy        copyID // of an entry, or of a message that is a copy
	seq, time   int64
	verdict     verdict
	guessed     bool   // the verdict may be that of a twin
	tap         string // that has copied or lost it
	twin        *item  // the next with the same place
}

// A copyID tells the parts of a split apart, which have one position.
type copyID struct{ tap, id string }

func copyOf(e archive.Entry) copyID {
	return copyID{e.Tap, strings.Clone(route.Text(e.Message.Headers.Get("tap_copy_id")))} // a slice would keep the entry in memory
}

// placeOf returns what an entry shares with the other copies of its message.
func placeOf(e archive.Entry) string {
	return strings.Clone(cmp.Or(e.Position(), "\x00"+e.Channel+"\x00"+e.MessageID))
}

// A book has the items in their order, and finds them by their places.
type book struct {
	items  []*item
	places map[string]*item
	// names has the files, for the entries of earlier versions, which have no position.
	names map[string]*item
	// copies has the items that are a tap's copies themselves, by the places of their originals, which is what a store has of them.
	copies map[string][]*item
	// used has the evidence that has been given to one of several files of the same size and time.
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

// findEntry reports whether an entry is a copy of an item.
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

// give lets a piece of evidence account for one of several files that have the same position: the one that it names, or else any
// that has none yet.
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

// find gives a verdict to what has a position and, if it is a file, a tag. It returns those items.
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
	if v := recorded[r.Outcome]; r.Position != "" && (r.Arrival == 0 || r.Revision == 1) { // a later revision says the same
		for _, it := range b.find(r.Position, r.Tag, v) {
			if it.verdict == v {
				it.tap = tap
			}
		}
	}
}

// why says what is known of an item that is missing.
func (b *book) why(it *item) string {
	if it.name != "" && slices.ContainsFunc(b.twins(it.place), func(twin *item) bool { return twin.guessed }) {
		return "no tap has a record of it, or else of another file of the same size and time"
	}
	switch it.verdict {
	case copied:
		return "the tap " + it.tap + " has copied it, and the copy has not arrived"
	case lost:
		return "the tap " + it.tap + " has dropped its copy, or failed to send it"
	}
	return "no tap has a record of it"
}
