package detect

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

func TestEachWordIsInAKnownList(t *testing.T) {
	for list, word := range words.Lists(cueLists + nameLists) {
		if roleNames[list] == 0 {
			t.Errorf("%s: %s is in no known list", list, word)
		}
	}
}

// An address gets the same pseudonym in every release only if each finds the same extent of it.
func TestAnEmailAddressIsWhatThePatternSays(t *testing.T) {
	pattern := regexp.MustCompile(`[\pL\d_][\pL\pM\d._%+'-]*@[\pL\d-]+(?:\.[\pL\d-]+)*\.\pL{2,}`)
	pieces, random := strings.Split("a bc é 7 _ . . - + ' @ @ , .org .é1", " "), rand.New(rand.NewPCG(1, 2))
	var f Finder
	for range 20_000 {
		text := ""
		for range 12 {
			text += pieces[random.IntN(len(pieces))]
		}
		var got []string
		for _, s := range f.Find(text, words.Append(nil, text), Certain) {
			got = append(got, text[s.Start:s.End])
		}
		if want := pattern.FindAllString(text, -1); !slices.Equal(got, want) {
			t.Fatalf("%q has %q, want %q", text, got, want)
		}
	}
}

func TestAnyRowOfCuesGivesSpansWithinTheText(t *testing.T) {
	pieces := strings.Fields("1 12 90 612 1980 28023 00482917 3º 4B A B M s n o TR1 3XQ NL91ABNA0417164300 Zorb ZORB Müllerstraße box 王 ::1 fe80")
	var lists [][]string
	last := ""
	for list, word := range words.Lists(cueLists + nameLists) {
		if list != last {
			lists, last = append(lists, nil), list
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], word)
	}
	gaps, random := []string{" ", " ", " ", ", ", ". ", ".", "-", "/", ": ", "\n", "'", " (", "+", "@", ":"}, rand.New(rand.NewPCG(3, 4))
	var f Finder
	for range 30_000 {
		text := ""
		for range 1 + random.IntN(7) {
			list := lists[random.IntN(len(lists))]
			if random.IntN(2) == 0 {
				list = pieces
			}
			word := list[random.IntN(len(list))]
			if word[0] < utf8.RuneSelf && random.IntN(2) == 0 {
				word = strings.ToUpper(word[:1]) + word[1:]
			}
			text += word + gaps[random.IntN(len(gaps))]
		}
		f.BearerOf(text)
		for _, s := range f.Find(text, words.Append(nil, text), Depth(1+random.IntN(2))) {
			if s.Start < 0 || s.Start >= s.End || s.End > len(text) || !utf8.ValidString(text[s.Start:s.End]) {
				t.Fatalf("%q has the span %v", text, s)
			}
		}
	}
}

func TestANameIsJudgedTheSameWhateverWasSearchedBefore(t *testing.T) {
	for _, before := range []string{"Seen by Dr Li", "seen by dr li"} {
		var f Finder
		f.Find(before, words.Append(nil, before), Sentences)
		if got := f.BearerOf("Robert Schneider SA Biel"); got != Organisation {
			t.Errorf("after %q the bearer is %d, want an organisation", before, got)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("Mrs Ana Li, born 3 May 1951, 48 Mill Lane, Truro TR1 3XQ, MRN 00482917, +44 1632 960481, a@b.example, 2001:db8::1")
	f.Fuzz(func(t *testing.T, text string) {
		var finder Finder
		finder.BearerOf(text)
		finder.IsPersonalNumber(text)
		for _, s := range finder.Find(text, words.Append(nil, text), Sentences) {
			if s.Start < 0 || s.Start >= s.End || s.End > len(text) {
				t.Fatalf("%q has the span %v", text, s)
			}
		}
	})
}

// BenchmarkRepeats searches texts that make each rule look as far as it may. Its MB/s should not fall with the size.
func BenchmarkRepeats(b *testing.B) {
	for _, piece := range []string{"1 ", "1-", "Ana ", "Ana-", "a@", "a:", "de ", "calle ", "MRN 1", "AT11", "Zorbweg-Zorbweg 1-", "%40"} {
		for _, size := range []string{"small", "large"} {
			text := strings.Repeat(piece, map[string]int{"small": 1000, "large": 100_000}[size])
			b.Run(strings.TrimSpace(piece)+"_"+size, func(b *testing.B) {
				var f Finder
				list := words.Append(nil, text)
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					f.Find(text, list, Sentences)
				}
			})
		}
	}
}
