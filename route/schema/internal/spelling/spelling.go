// Package spelling converts the values of the binary formats to their JSON representation, and back.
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

// Writer builds a [schema.Value]. The caller should stop writing once Err is set.
type Writer struct {
	schema.Limits
	Err    error
	json   strings.Builder
	traits []schema.Trait
	depth  int
	first  bool // the open object or array is still empty
}

// Fail records an error, unless there already is one.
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

// Raw writes a value that is already JSON.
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

// Element must be called before each value of an array.
func (w *Writer) Element() {
	if !w.first {
		w.json.WriteByte(',')
	}
	w.first = false
}

// Member must be called before each value of an object.
func (w *Writer) Member(name string) {
	w.Element()
	w.json.WriteString(jsondoc.Quote(strings.ToValidUTF8(name, "\ufffd")))
	w.json.WriteByte(':')
}

// Text writes a string. A string that is not valid UTF-8 is marked as binary, because no redaction rule could read it.
func (w *Writer) Text(s string, t schema.Trait) {
	if !utf8.ValidString(s) {
		s, t = strings.ToValidUTF8(s, "\ufffd"), t|schema.Binary
	}
	w.Raw(jsondoc.Quote(s), t)
}

// Bytes writes bytes as a Base64 string.
func (w *Writer) Bytes(b []byte, t schema.Trait) {
	w.Raw(`"`+base64.StdEncoding.EncodeToString(b)+`"`, t|schema.Binary)
}

// Float writes a number of 32 or 64 bits. NaN and the infinities are written as strings, because JSON has no numbers
// for them.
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

// MostDigits limits the length of a decimal, because the time to format one is quadratic in its length.
const MostDigits = 1000

// Decimal writes a decimal, given its unscaled value in two's complement and its number of decimal places.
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

// Unscaled parses a decimal with the given precision and scale, and returns its unscaled value in two's complement. The
// result has size bytes or, if size is 0, as few as are needed.
func Unscaled(text string, precision, scale, size int) ([]byte, bool) {
	// Parse it as a float first, because parsing 1e999999999 exactly would take far too long.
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

// Time parses a time in the given layout. It also accepts a year alone, because redaction may reduce a date to its
// year.
func Time(layout, text string) (time.Time, bool) {
	t, err := time.Parse(layout, text)
	if err != nil && strings.HasPrefix(layout, "2006") {
		t, err = time.Parse("2006", text)
	}
	return t, err == nil
}

// Whole returns an edit's value for an integer field. bits is the size of the field, including the sign bit.
func Whole(e schema.Edit, bits int) string {
	if e.Hash == 0 {
		return e.Text
	}
	return strconv.FormatUint(e.Hash>>(65-bits), 10)
}

// Misfit is the error for a JSON value that does not fit its schema.
type Misfit struct{ Path, Problem string }

func (m *Misfit) Error() string { return "body" + m.Path + " " + m.Problem }

// Within returns a copy of m whose path starts with name, for use by the enclosing object or array.
func (m *Misfit) Within(name string) *Misfit {
	return &Misfit{"." + name + m.Path, m.Problem}
}
