package redact

import (
	"math/rand/v2"
	re "regexp/syntax"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// spell writes some text that a pattern matches.
func spell(random *rand.Rand, r *re.Regexp, out *strings.Builder) {
	switch r.Op {
	case re.OpLiteral:
		out.WriteString(string(r.Rune))
	case re.OpCharClass:
		if i := 2 * random.IntN(len(r.Rune)/2); r.Rune[i] < 0x100 {
			out.WriteRune(r.Rune[i] + random.Int32N(min(r.Rune[i+1], 0xff)-r.Rune[i]+1))
		} else {
			spell(random, r, out)
		}
	case re.OpAlternate:
		spell(random, r.Sub[random.IntN(len(r.Sub))], out)
	default:
		for _, sub := range r.Sub {
			if r.Op != re.OpQuest || random.IntN(2) == 0 {
				spell(random, sub, out)
			}
		}
	}
}

func TestTheCheapTestLetsThroughAllThatItsPatternWouldFind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, d := range detectors {
		pattern := testenv.Must(re.Parse(d.pattern.String(), re.Perl)).Simplify()
		for range 3000 {
			var text strings.Builder
			spell(random, pattern, &text)
			// An IBAN has ten digits or more, and an address with fewer than six is more likely a version.
			s := shapeOf(text.String())
			if tooFew := s.digits < 10 && strings.Contains(d.name, "IBAN") || s.digits < 6 && s.dots == 3; !tooFew && !d.possible(s) {
				t.Fatalf("%s: %q would be passed over", d.name, &text)
			}
		}
	}
}
