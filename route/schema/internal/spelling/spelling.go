// Package spelling is how the binary formats spell their values in JSON, and read them back from it.
package spelling

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route/schema"
)

// Writer builds a [schema.Value]. Once it has an error, its user should stop.
type Writer struct {
	schema.Limits
	Err    error
	json   strings.Builder
	traits []schema.Trait
	depth  int
	first  bool // nothing is in the open object or array yet
}

// Fail keeps the first error.
func (w *Writer) Fail(format string, args ...any) {
	if w.Err == nil {
		w.Err = fmt.Errorf(format, args...)
	}
}

// Index returns the index that the next value gets.
func (w *Writer) Index() int { return len(w.traits) }

// Value returns what has been written.
func (w *Writer) Value() (schema.Value, error) {
	return schema.Value{JSON: w.json.String(), Traits: w.traits}, w.Err
}

// Raw writes a value that is spelled already.
func (w *Writer) Raw(json string, t schema.Trait) {
	w.traits = append(w.traits, t)
	if w.json.WriteString(json); w.json.Len() > w.MessageSize {
		w.Fail("as JSON it is above the limit of %d bytes", w.MessageSize)
	}
}

// Open starts an object or an array.
func (w *Writer) Open(bracket string, t schema.Trait) {
	if w.depth++; w.depth > w.Depth {
		w.Fail("it is nested deeper than the limit of %d levels", w.Depth)
	}
	w.Raw(bracket, t)
	w.first = true
}

// Close ends what Open has started.
func (w *Writer) Close(bracket string) {
	w.json.WriteString(bracket)
	w.depth, w.first = w.depth-1, false
}

// Element comes before each value of an array.
func (w *Writer) Element() {
	if !w.first {
		w.json.WriteByte(',')
	}
	w.first = false
}

// Member comes before each value of an object.
func (w *Writer) Member(name string) {
	w.Element()
	w.json.WriteString(jsondoc.Quote(strings.ToValidUTF8(name, "\ufffd")))
	w.json.WriteByte(':')
}

// Text writes a string. One that is not UTF-8 counts as binary, since no rule could read it.
func (w *Writer) Text(s string, t schema.Trait) {
	if !utf8.ValidString(s) {
		s, t = strings.ToValidUTF8(s, "\ufffd"), t|schema.Binary
	}
	w.Raw(jsondoc.Quote(s), t)
}

// Bytes writes bytes.
func (w *Writer) Bytes(b []byte, t schema.Trait) {
	w.Raw(`"`+base64.StdEncoding.EncodeToString(b)+`"`, t|schema.Binary)
}

// Float writes a number of 32 or 64 bits. JSON has none that is not finite, so those are strings.
func (w *Writer) Float(f float64, bits int, t schema.Trait) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		w.Raw(`"NaN"`, t|schema.Coded)
	case math.IsInf(f, 0):
		w.Raw(map[bool]string{true: `"Infinity"`, false: `"-Infinity"`}[f > 0], t|schema.Coded)
	case size != 0 && size < 1e-6 || size >= 1e21:
		w.Raw(strconv.FormatFloat(f, 'e', -1, bits), t)
	default:
		w.Raw(strconv.FormatFloat(f, 'f', -1, bits), t)
	}
}

// MostDigits bounds a decimal, since the time to spell one grows with the square of its length.
const MostDigits = 1000

// Decimal writes a number that is given in two's complement, with scale places.
func (w *Writer) Decimal(unscaled []byte, scale int, t schema.Trait) {
	if len(unscaled) > MostDigits || max(scale, -scale) > MostDigits {
		w.Fail("a decimal has more than %d digits", MostDigits)
		return
	}
	n := new(big.Int).SetBytes(unscaled)
	if len(unscaled) > 0 && unscaled[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	w.Raw(new(big.Rat).Quo(new(big.Rat).SetInt(n), powerOfTen(scale)).FloatString(max(scale, 0)), t)
}

func powerOfTen(n int) *big.Rat {
	r, _ := new(big.Rat).SetString("1e" + strconv.Itoa(n))
	return r
}

// Unscaled returns the two's complement of a decimal with scale places and at most precision digits.
// It is in as few bytes as it takes, or in size if that is not 0.
func Unscaled(text string, precision, scale, size int) ([]byte, bool) {
	// The float comes first, since an exact reading of 1e999999999 would take for ever.
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || f == 0 && strings.ContainsAny(text, "eE") || len(text) > 2*MostDigits {
		return nil, false
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok || !r.Mul(r, powerOfTen(scale)).IsInt() || r.Num().CmpAbs(powerOfTen(precision).Num()) >= 0 {
		return nil, false
	}
	n := r.Num()
	size = max(size, 0)
	if size == 0 {
		size = n.BitLen()/8 + 1
	}
	if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return n.FillBytes(make([]byte, size)), true
}

// Time reads a time in a layout. It also takes a year alone, which is what redaction may leave.
func Time(layout, text string) (time.Time, bool) {
	t, err := time.Parse(layout, text)
	if err != nil && strings.HasPrefix(layout, "2006") {
		t, err = time.Parse("2006", text)
	}
	return t, err == nil
}

// Whole returns an edit's value for a whole number of so many bits, its sign included.
func Whole(e schema.Edit, bits int) string {
	if e.Hash == 0 {
		return e.Text
	}
	return strconv.FormatUint(e.Hash>>(65-bits), 10)
}

// Misfit is the error of a JSON value that its schema has no place for.
type Misfit struct{ Path, Problem string }

func (m *Misfit) Error() string { return "body" + m.Path + " " + m.Problem }

// Within returns m as an error of the object or array that has its value under name.
func (m *Misfit) Within(name string) *Misfit {
	return &Misfit{"." + name + m.Path, m.Problem}
}
