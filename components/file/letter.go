package file

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/route"
)

const labelVersion = 1

// A label is the hidden file beside a dead letter, which has what a broker would keep in headers.
type label struct {
	Version int `json:"version"`
	// ID is the same if the source delivers the message again, so that it makes no second letter.
	ID      string            `json:"id"`
	Headers map[string]string `json:"headers"`
}

// labelOf returns the path of a file's label.
func labelOf(path string) string {
	const suffix, longest = ".sakia.json", 240
	dir, name := filepath.Split(path)
	if len(name) > longest {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return dir + "." + name + suffix
}

// keepLetter stores a dead letter with its label. Two letters never share a name, even if their bytes are
// the same. So one that fails again outlasts the file that it was read from.
func (f folder) keepLetter(name string, content []byte, ex *route.Exchange, replace bool) error {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %x", ex.Origin.Channel, ex.Origin.Position, ex.Origin.ID, ex.Resends(), sumOf(content)))
	own := label{labelVersion, fmt.Sprintf("%x", sum[:12]), map[string]string{}}
	for name, value := range ex.Outbound() {
		own.Headers[name] = route.Text(value)
	}
	text, _ := json.MarshalIndent(own, "", "  ") // it has only text and a number
	for _, candidate := range files.NamesFor(name, sum) {
		// The label comes first, so that nobody reads the letter without it.
		err := f.write(candidate, append(text, '\n'), replace, func() (string, error) {
			if !replace && (f.has(candidate) || f.has(labelOf(candidate))) {
				return "", fs.ErrExist
			}
			return labelOf(candidate), nil
		})
		if errors.Is(err, fs.ErrExist) {
			if other, _ := readLabel(f.ReadFile(labelOf(candidate))); other.ID != own.ID {
				continue
			}
		} else if err != nil {
			return err
		}
		return f.write(candidate, content, true, func() (string, error) { return candidate, nil })
	}
	return fs.ErrExist
}

func (f folder) has(name string) bool {
	_, err := f.Lstat(name)
	return err == nil
}

func readLabel(text []byte, err error) (l label, _ error) {
	if err == nil && (json.Unmarshal(text, &l) != nil || l.Version != labelVersion) {
		err = errors.New("the hidden file beside it is damaged, or from a later Sakia")
	}
	return l, err
}

// addLabel gives a letter that is sent again the headers in its label, if it has one.
func addLabel(ex *route.Exchange, path string) error {
	l, err := readLabel(os.ReadFile(labelOf(path)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Headers)) {
		ex.Headers.Accept(name, l.Headers[name])
	}
	return nil
}

// moveLabel lets a label follow its file, or with no destination removes it. One that stays behind only
// keeps its name from being used.
func moveLabel(from, to string) {
	if to == "" || os.Rename(labelOf(from), labelOf(to)) != nil {
		_ = os.Remove(labelOf(from))
	}
}
