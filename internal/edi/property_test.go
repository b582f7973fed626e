package edi_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/testenv"
)

// values returns every value of a message by its path.
func values(m *edi.Message) map[string]string {
	all := map[string]string{}
	for segments := range testenv.Must(jsondoc.Parse(m.JSON(), 10)).Children() {
		for n, segment := range slices.Collect(segments.Children()) {
			for field := range segment.Children() {
				for r, repeat := range slices.Collect(field.Children()) {
					for v := range repeat.Children() {
						place := strings.Split(v.Key()[1:]+"s1", "s")
						all[fmt.Sprintf("%s(%d)-%s(%d)-%s-%s", segments.Key(), n, field.Key()[1:], r, place[0], place[1])] = v.Text()
					}
				}
			}
		}
	}
	return all
}

func TestWhatIsSetIsGotAndNothingElseChanges(t *testing.T) {
	const steps = 300
	pieces := append(strings.Split(`| ^ ~ \ & # $ * @ % + : ? ' ; > a Z 7 é 日 \F\ \.br\ \X41\ "" ?? MSH|`, " "), " ", "\n", "\r", "\x1c", "\t")
	for seed, name := range sampleNames {
		random, m, done := rand.New(rand.NewPCG(uint64(seed), 1)), parse(sample(name)), 0
		for range steps {
			at := random.IntN(len(m.Segments))
			seg, text, n := m.Segments[at], "", 0
			for _, before := range m.Segments[:at] {
				if before.Name == seg.Name {
					n++
				}
			}
			for range random.IntN(4) {
				text += pieces[random.IntN(len(pieces))]
			}
			rarely := func(separator byte) int { return random.IntN(3) * min(int(separator), 1) }
			p := fmt.Sprintf("%s(%d)-%d(%d)-%d-%d", seg.Name, n, 3+random.IntN(8), rarely(seg.Repeat), 1+random.IntN(3), 1+rarely(seg.Subcomponent))
			next, err := m.Set(path(p), edi.Value{Text: text})
			unfit := seg.Format != edi.HL7 && strings.ContainsAny(text, "\r\n\x1c") ||
				seg.Format == edi.X12 && strings.ContainsFunc(text, func(r rune) bool { return r < 0x80 && seg.Special(byte(r)) })
			if seg.Name == "ISA" || unfit && err != nil {
				continue
			} else if err != nil || unfit {
				t.Fatalf("%s: setting %s to %q: %v", name, p, text, err)
			}
			want := values(m)
			if want[p] = text; text == "" {
				delete(want, p)
			}
			if got := get(next, p); got != text || fmt.Sprint(values(next)) != fmt.Sprint(want) {
				t.Fatalf("%s: %s was set to %q, and gives %q in %q", name, p, text, got, next.Segments[at].Raw)
			} else if !strings.HasPrefix(next.Text, m.Text[:seg.Offset]) || !strings.HasSuffix(next.Text, m.Text[seg.Offset+len(seg.Raw):]) {
				t.Fatalf("%s: setting %s has changed another segment", name, p)
			}
			m, done = next, done+1
		}
		if done < steps/3 {
			t.Errorf("%s: only %d values could be set", name, done)
		}
	}
}

// chunks hides a reader's length, and puts the end of the first block that is read at a chosen place in the text.
func chunks(text string, cut int) *strings.Reader {
	const block = 64 << 10
	first := testenv.Must(edi.Parse(text)).Segments[0]
	end := first.Offset + len(first.Raw) + len(first.Tail)
	return strings.NewReader(text[:end] + strings.Repeat("\r", max(0, block-end-cut)) + text[end:])
}

func fuzz(f *testing.F, format edi.Format, more ...string) {
	for _, name := range sampleNames {
		if edi.Detect(sample(name)) == format {
			more = append(more, sample(name))
		}
	}
	for _, text := range more {
		f.Add(text, "a|b'c~", uint16(300))
	}
	f.Fuzz(func(t *testing.T, text, v string, n uint16) {
		m, err := edi.Parse(text)
		if _, ackErr := answer(text, v, ""); err != nil || m.Format != format {
			return
		} else if ackErr == nil {
			_, _ = edi.Envelope{Sender: "S", Receiver: "R"}.Wrap(format, []string{text}, noon) // which may fail, but not panic
		}
		at := m.Segments[0].Offset
		for _, seg := range m.Segments {
			if gap := text[at:seg.Offset]; gap != "" && !strings.HasPrefix(gap, "UNA") || !strings.HasPrefix(text[seg.Offset:], seg.Raw+seg.Tail) {
				t.Fatalf("the segments do not make up the text, at byte %d", at)
			}
			at = seg.Offset + len(seg.Raw) + len(seg.Tail)
		}
		if _, err := jsondoc.Parse(strings.ToValidUTF8(m.JSON(), "?"), 10); err != nil || at != len(text) {
			t.Fatalf("%d of %d bytes are read: %v", at, len(text), err)
		}
		// A stream gives the same messages wherever a block ends.
		if first := m.Segments[0]; n%16 == 0 && len(m.Segments) > 1 && first.Name != "UNO" && first.IsEnvelope() {
			var bare [2]string
			for i, r := range []*strings.Reader{chunks(text, 1<<15), chunks(text, int(n/16)%len(text))} {
				for u := range edi.Walk(r, 1<<20) {
					bare[i] += strings.ReplaceAll(u.Bare(), "\r", "") + "\n"
				}
			}
			if bare[0] != bare[1] {
				t.Fatalf("a stream gives %q or %q", bare[0], bare[1])
			}
		}
		seg := m.Segments[int(n)%len(m.Segments)]
		p := path(fmt.Sprintf("%s-%d-%d", seg.Name, 1+n%7, 1+n%3))
		_, _ = m.Keep([]edi.Path{p})
		_, _ = m.Remove(path(seg.Name + "(*)"))
		if next, err := m.Set(p, edi.Value{Text: v}); err == nil && !seg.IsEnvelope() && strings.ToValidUTF8(v, "") == v && get(next, p.String()) != v {
			t.Fatalf("%s was set to %q, and gives %q", p, v, get(next, p.String()))
		}
	})
}

func FuzzHL7(f *testing.F) { fuzz(f, edi.HL7, "MSH|^~\\&#|A\rOBX|a\nb|\\X00ff\\\r") }

func FuzzEDIFACT(f *testing.F) {
	fuzz(f, edi.EDIFACT, "UNB+UNOW:4+S'UNO+P+1+1+5'a'b+cUNP+5+P'UNZ+1'", "UNB+'A0'UNO++++5'00000UNP+0'A0", "UNB\x1dUNOB\x1f1\x1cUNZ\x1c")
}

func FuzzX12(f *testing.F) {
	fuzz(f, edi.X12, "ST*275*1~BIN*3*a~b~BDS*X*1*~~SE*4*1~", "ISA||||\nA0||||||||||||!\nA0\nA0")
}
