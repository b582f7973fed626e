package sftp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/pkg/sftp"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
)

var errOutside = errors.New("the file name would lead out of the folder")

type sink struct{ *options }

func newSink(_ *route.Scope, o options) (route.Processor, error) {
	err := o.check()
	// toD percent-encodes text from a message, so decode the folder here. If it contains an encoded path separator,
	// leave it encoded, so that the text still names a single folder.
	if plain, notEscaped := url.PathUnescape(o.Dir); notEscaped == nil && !strings.Contains(o.Dir, "%2F") && !strings.Contains(o.Dir, "%5C") {
		o.Dir = plain
	}
	if o.FileName != "" && !files.IsInside(o.FileName) {
		err = errors.Join(err, fmt.Errorf("fileName: %w", errOutside))
	}
	if o.TempName != "" && o.TempStart != "" {
		err = errors.Join(err, errors.New("give tempFileName or tempPrefix, and not both"))
	}
	return sink{&o}, err
}

// An upload is one file to be written, with the state that its retries share.
type upload struct {
	*options
	name, data string
	// renaming is set if an earlier attempt may have renamed the file to its final name and then lost the response.
	renaming bool
}

func (s sink) Process(ctx context.Context, ex *route.Exchange) error {
	const longestName = 255
	name := strings.ReplaceAll(cmp.Or(s.FileName, route.Text(ex.Headers.Get(route.FileNameHeader)), files.NameFromID(ex.Origin.ID)), `\`, "/")
	if !files.IsInside(name) {
		return route.Permanent(errOutside)
	} else if len(path.Base(name)) > longestName {
		return route.Permanent(errors.New("the file name is too long"))
	}
	data, err := ex.TextIn(string(s.Charset))
	if err != nil {
		return err
	}
	return batch.Write(ctx, ex, s.server, &upload{options: s.options, name: path.Join(s.Dir, name), data: data}, len(data), func() batch.Sink[*upload] {
		l := &link{server: s.server, life: ex.Scope().Context()}
		return batch.Sink[*upload]{Subject: "sftp:" + s.host, MostItems: 1, Commit: func(_ context.Context, _ *route.Scope, all []*upload) error {
			switch err := l.do(all[0].send); {
			case errors.Is(err, fs.ErrExist):
				return route.Permanent(errors.New("a file of that name exists"))
			case isFileError(err):
				return batch.Refused(fmt.Errorf("writing the file: %w", cause(err)))
			default:
				return cause(err)
			}
		}}
	})
}

func (u *upload) send(c *sftp.Client) (err error) {
	name, size, sum := u.name, int64(len(u.data)), sha256.Sum256(frozen.Bytes(u.data))
	var exists, same bool
	switch u.FileExist {
	case "Suffix":
		name, same, err = freeName(c, name, size, sum)
	case "Fail", "Ignore":
		exists, same, err = compare(c, name, size, sum)
	}
	switch {
	case err != nil:
		return err
	case exists && u.FileExist == "Fail" && (!same || !u.renaming):
		return fs.ErrExist
	case !exists && !same:
		err = u.write(c, name, sum)
	}
	if err == nil && u.DoneFile != "" {
		err = put(c, beside(name, u.DoneFile), "")
	}
	return err
}

func (u *upload) write(c *sftp.Client, name string, sum [sha256.Size]byte) error {
	// Every attempt uses the same temporary name, so a retry replaces the partial file that an interrupted attempt
	// left.
	temporary := beside(name, cmp.Or(u.TempName, fmt.Sprintf(".sakia-%x", sha256.Sum224(append(sum[:], name...)))))
	if u.TempStart != "" {
		temporary = beside(name, u.TempStart+"${file:name}")
	}
	err := put(c, temporary, u.data)
	if u.renaming = err == nil; err == nil && path.Dir(temporary) != path.Dir(name) {
		err = c.MkdirAll(path.Dir(name))
	}
	_, canReplace := c.HasExtension("posix-rename@openssh.com")
	switch {
	case err != nil:
	case u.FileExist != "Override":
		err = c.Rename(temporary, name) // fails if another writer has created that name in the meantime
	case canReplace:
		err = c.PosixRename(temporary, name)
	default:
		_ = c.Remove(name) // if an existing file cannot be removed, the rename fails
		err = c.Rename(temporary, name)
	}
	if isFileError(err) {
		_ = c.Remove(temporary)
	}
	return err
}

// put writes a file. If the server supports fsync, put returns only once the file is on the server's disk.
func put(c *sftp.Client, name, data string) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	file, err := c.OpenFile(name, flags)
	if errors.Is(err, fs.ErrNotExist) {
		if err = c.MkdirAll(path.Dir(name)); err == nil {
			file, err = c.OpenFile(name, flags)
		}
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, data)
	if _, canSync := c.HasExtension("fsync@openssh.com"); canSync && err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}
