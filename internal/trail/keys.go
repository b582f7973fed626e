package trail

import (
	"crypto/sha256"
	"errors"
	"iter"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route/state"
)

const (
	// KeysHeader is the header that carries a copy's [Keys].
	KeysHeader = "tap_keys"
	// IDKey is the name under which a message is found by its ID. No tap may declare it.
	IDKey = "id"
	// MostValues is the maximum number of key values for one message.
	MostValues = 500
)

// Keys are a message's business keys, encoded as a URL query: order=4711&patient=HASH-….
type Keys string

// Key returns the Keys that consist of one name and value.
func Key(name, value string) Keys { return Keys(name + "=" + url.QueryEscape(value)) }

// EntryKey returns the key under which the replays of a store's entry are recorded. Its name is not one that a tap can
// declare.
func EntryKey(store string, seq int64) Keys {
	return Key("_entry", store+"/"+strconv.FormatInt(seq, 10))
}

// With returns the union of k and more.
func (k Keys) With(more Keys) Keys {
	for key := range more.each() {
		if k == "" {
			k = key
		} else if !k.Shares(key) {
			k += "&" + key
		}
	}
	return k
}

func (k Keys) each() iter.Seq[Keys] {
	return func(yield func(Keys) bool) {
		for key := range strings.SplitSeq(string(k), "&") {
			if key != "" && !yield(Keys(key)) {
				return
			}
		}
	}
}

// All yields each name and value.
func (k Keys) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for key := range k.each() {
			name, escaped, _ := strings.Cut(string(key), "=")
			if value, _ := url.QueryUnescape(escaped); !yield(name, value) {
				return
			}
		}
	}
}

// Shares reports whether k and other have a name-value pair in common.
func (k Keys) Shares(other Keys) bool {
	for wanted := range other.each() {
		for key := range k.each() {
			if key == wanted {
				return true
			}
		}
	}
	return false
}

// Hashes returns the hashes under which the keys are indexed.
func (k Keys) Hashes() (all [][state.KeySize]byte) {
	for key := range k.each() {
		sum := sha256.Sum256(frozen.Bytes(string(key)))
		all = append(all, [state.KeySize]byte(sum[:]))
	}
	return all
}

var namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,39}$`)

// CheckName returns an error if name is not valid for a business key.
func CheckName(name string) error {
	if name == IDKey {
		return errors.New("the key id is built in, and has the message's ID; set that with messageId, or choose another name")
	} else if !namePattern.MatchString(name) {
		return errors.New("a key's name starts with a letter, and has up to 40 letters, digits, dots, dashes and underscores")
	}
	return nil
}

// Values converts the text of an expression's result to key values. A JSON array gives one value for each element. So
// does a sequence of XML elements, which is what an XPath expression returns: the values are the elements' texts. Any other
// text is a single value.
func Values(text string) (all []string) {
	add := func(value string) {
		if value = strings.TrimSpace(value); value != "" {
			all = append(all, strings.Clone(value)) // a substring would keep the whole body in memory
		}
	}
	const deepest = 8
	if strings.HasPrefix(text, "[") {
		if list, err := jsondoc.Parse(text, deepest); err == nil {
			for element := range list.Children() {
				if element.Kind() == jsondoc.String {
					add(element.Text())
				} else if element.Kind() != jsondoc.Null {
					add(element.Raw())
				}
			}
			return all
		}
	}
	if strings.HasPrefix(text, "<") {
		if document, err := xmldoc.Parse("<values>"+text+"</values>", deepest); err == nil {
			for _, element := range document.Root().Children {
				add(element.String())
			}
			return all
		}
	}
	add(text)
	return all
}
