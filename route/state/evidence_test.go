package state_test

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route/state"
)

func keyOf(n int64) [state.KeySize]byte {
	sum := sha256.Sum256(binary.AppendVarint(nil, n))
	return [state.KeySize]byte(sum[:])
}

func noLink(_ []byte, r *state.Row) { r.Link = []byte{0} }

// Each row has so many keys that the index sorts those of the first few hundred, and leaves the others unsorted.
func TestRowsAreFoundByTheirKeysUntilTheyAreErasedOrTrimmed(t *testing.T) {
	const start, count, padding = 1 << 40, 600, 200
	onEach(t, func(t *testing.T, open func() state.Store) {
		s, ctx := open(), t.Context()
		evidence := testenv.Must(state.EvidenceOf(s))
		testenv.Check(t, s.Extend(ctx, "c", []state.Row{{Copy: []byte("first")}}, func(_ []byte, r *state.Row) { r.Seq, r.Link = start, []byte{0} }))
		for n := int64(1); n <= count; n += 50 {
			var rows []state.Row
			for i := n; i < n+50; i++ {
				own := keyOf(i)
				r := state.Row{Copy: own[:], Data: []byte("x"), Keys: [][state.KeySize]byte{own, keyOf(-i % 100)}}
				for k := range int64(padding) {
					r.Keys = append(r.Keys, keyOf(1000*i+k))
				}
				rows = append(rows, r)
			}
			testenv.Check(t, s.Extend(ctx, "c", rows, noLink))
			testenv.Check(t, s.Extend(ctx, "other", rows[:1], noLink))
		}
		for i := range int64(3) { // these share a shelf
			own := keyOf(count + 1 + i)
			testenv.Check(t, s.Extend(ctx, "c", []state.Row{{Copy: own[:], Keys: [][state.KeySize]byte{keyOf(-1000)}}}, noLink))
		}
		expect := func(key int64, want ...int64) {
			t.Helper()
			var got []int64
			for r, err := range evidence.Find(ctx, "c", [][state.KeySize]byte{keyOf(key)}) {
				got = append(got, testenv.Must(r, err).Seq-start)
			}
			if !slices.Equal(got, want) {
				t.Errorf("the key %d finds the rows %v, want %v", key, got, want)
			}
		}
		for n := int64(1); n <= count; n += 7 {
			expect(n, n)
		}
		expect(-7, 7, 107, 207, 307, 407, 507)
		expect(-1000, 601, 602, 603)
		late := []state.Row{{Seq: start + 9, Keys: [][state.KeySize]byte{keyOf(-7)}}}
		testenv.Check(t, evidence.Index(ctx, "c", append(late, late...)))
		testenv.Must(evidence.Erase(ctx, "c", []state.Row{{Seq: start + 107, Data: []byte{0}}, {Seq: start + 407, Data: []byte{0}}, {Seq: start + 603, Data: []byte{0}}}, nil, noLink))
		expect(-7, 7, 9, 207, 307, 507)
		expect(407)
		expect(-1000, 601, 602)
		testenv.Must(s.Trim(ctx, "c", state.Row{Seq: start + 207, Link: []byte{0}}))
		expect(-7, 307, 507)

		testenv.Check(t, s.Hold(ctx, "c", "a lawsuit"))
		if testenv.Must(evidence.Erase(ctx, "c", []state.Row{{Seq: start + 307, Data: []byte{0}}}, nil, noLink)) {
			t.Error("a chain on hold has had a row erased")
		}
		expect(-7, 307, 507)
	})
}

func TestAnEntryIsRevisedInItsPlace(t *testing.T) {
	onEach(t, func(t *testing.T, open func() state.Store) {
		s, ctx, l := open(), t.Context(), state.List{Kind: "k", Name: "n"}
		evidence := testenv.Must(state.EvidenceOf(s))
		testenv.Check(t, s.Write(ctx, state.Batch{Append: []state.Addition{add(l, "one", "two", "three")}}))
		before := testenv.Must(s.Read(ctx, l, 0, 100))
		testenv.Check(t, evidence.Revise(ctx, l, state.Entry{Seq: before[0].Seq, Count: 1, Data: []byte("1")}))
		for range 2 { // the second finds it gone
			testenv.Check(t, evidence.Revise(ctx, l, state.Entry{Seq: before[1].Seq}))
		}
		after, totals := testenv.Must(s.Read(ctx, l, 0, 100)), testenv.Must(s.Lists(ctx, "k", ""))[0]
		if len(after) != 2 || string(after[0].Data)+string(after[1].Data) != "1three" || totals.Count != 3 || totals.Bytes != 6 {
			t.Errorf("the list has %v, and the totals %+v", after, totals)
		}
	})
}
