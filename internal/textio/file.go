package textio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// MaxFileSize is the size in bytes of the largest file that [ReadFile] reads.
const MaxFileSize = 8 << 20

// ReadFile reads a file and decodes it with [Decode]. It converts all line ends to LF. Its errors do not include the
// path.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return "", withoutPath(err)
	}
	if len(raw) > MaxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	text, err := Decode(string(raw), "")
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}

// withoutPath removes the path from an error, because the caller adds the location itself.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
