package textio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// MaxFileSize is that of the largest file that [ReadFile] reads.
const MaxFileSize = 8 << 20

// ReadFile returns a file as [Decode] reads it. Its lines end in LF, and an error leaves the path out.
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

// withoutPath drops the path from an error that will be given its place.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
