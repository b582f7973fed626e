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

// A label is the content of the hidden JSON file that is stored beside a dead letter. It contains the headers, which a
// broker would store with the message but a plain file cannot.
type label struct {
	Version int `json:"version"`
	// ID stays the same if the source redelivers the message, so a redelivery creates no second dead letter.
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

// keepLetter stores a dead letter and its label. Two dead letters never share a name, even if their content is the
// same. So if a resent dead letter fails again, the new one is not removed together with the file that it was read
// from.
func (f folder) keepLetter(name string, content []byte, ex *route.Exchange, replace bool) error {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %x", ex.Origin.Channel, ex.Origin.Position, ex.Origin.ID, ex.Resends(), sumOf(content)))
	own := label{labelVersion, fmt.Sprintf("%x", sum[:12]), map[string]string{}}
	for name, value := range ex.Outbound() {
		own.Headers[name] = route.Text(value)
	}
	text, _ := json.MarshalIndent(own, "", "  ") // cannot fail for strings and a number
	for _, candidate := range files.NamesFor(name, sum) {
		// Write the label first, so that nobody reads the dead letter without its headers.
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
		err = errors.New("its hidden .sakia.json file of headers is damaged, or was written by a later version of Sakia")
	}
	return l, err
}

// addLabel restores the headers of a dead letter from its label. It does nothing if the file has no label.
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

// moveLabel moves a label along with its file, or removes the label if to is "". Errors are ignored, because the only
// effect of a leftover label is that no new dead letter gets that name.
func moveLabel(from, to string) {
	if to == "" || os.Rename(labelOf(from), labelOf(to)) != nil {
		_ = os.Remove(labelOf(from))
	}
}
