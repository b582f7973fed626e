package sftp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/netx"
)

// A link is a connection to an SFTP server. It is opened on first use, reopened after a failure, and closed when the
// context life ends.
type link struct {
	server
	life context.Context

	mu     sync.Mutex
	conn   *watched
	client *sftp.Client
}

// A watched connection fails if the server stays silent for too long while a response is expected.
type watched struct {
	net.Conn
	mu      sync.Mutex
	silence time.Duration // the longest allowed; 0 while no response is expected
}

func (w *watched) Read(p []byte) (int, error) {
	w.mu.Lock()
	w.setDeadline()
	w.mu.Unlock()
	return w.Conn.Read(p)
}

func (w *watched) expect(silence time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.silence = silence
	w.setDeadline()
}

func (w *watched) setDeadline() {
	if _ = w.SetDeadline(time.Time{}); w.silence > 0 { // if the connection is closed, the read reports it
		_ = w.SetDeadline(time.Now().Add(w.silence))
	}
}

// isFileError reports whether err is the server's response about one file. Any other error means that the connection has
// failed.
func isFileError(err error) bool {
	return errors.As(err, new(*sftp.StatusError)) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrExist) ||
		errors.Is(err, syscall.ENOTDIR)
}

// do calls work with the client, connecting first if necessary. Calls run one at a time.
func (l *link) do(work func(*sftp.Client) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil {
		if err := l.open(); err != nil {
			return fmt.Errorf("%s: %w", l.host, err)
		}
	}
	l.conn.expect(l.Silence)
	err := work(l.client)
	if l.conn.expect(0); err != nil && !isFileError(err) {
		_, _, l.client = l.conn.Close(), l.client.Close(), nil
	}
	return err
}

func (l *link) open() error {
	config, err := l.config()
	if err != nil {
		return errors.New(err.Error()) // drop the type, so that a missing key file is not mistaken for a missing remote file
	}
	socket, err := netx.Dial(l.life, (&net.Dialer{Timeout: l.Connect}).DialContext, "tcp", l.host)
	if err != nil {
		return err
	}
	l.conn = &watched{Conn: socket, silence: l.Connect}
	conn, channels, requests, err := ssh.NewClientConn(l.conn, l.host, config)
	if err == nil {
		l.client, err = sftp.NewClient(ssh.NewClient(conn, channels, requests), sftp.UseConcurrentWrites(true))
	}
	if err == nil {
		return nil
	} else if _ = socket.Close(); errors.Is(err, errHostKey) || strings.Contains(err.Error(), "unable to authenticate") {
		return batch.Refused(err)
	}
	return err
}

// freeName returns a name under which content with the given size and checksum can be stored without overwriting
// different content: name itself, or name with the hash added. same reports that the file of that name already has this
// content.
func freeName(c *sftp.Client, name string, size int64, sum [sha256.Size]byte) (free string, same bool, err error) {
	for _, candidate := range files.NamesFor(name, sum) {
		exists, same, err := compare(c, candidate, size, sum)
		if err != nil || same || !exists {
			return candidate, same, err
		}
	}
	return "", false, fs.ErrExist
}

func compare(c *sftp.Client, name string, size int64, sum [sha256.Size]byte) (exists, same bool, err error) {
	info, err := c.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, false, nil
	} else if err != nil || !info.Mode().IsRegular() || info.Size() != size {
		return true, false, err
	}
	theirs, err := download(c, name, size, io.Discard)
	if isFileError(err) { // the file is unreadable, as in a write-only folder
		return true, false, nil
	}
	return true, theirs == sum, err
}

// download copies a file that is expected to have size bytes, and returns its checksum. It reads at most size+1 bytes.
func download(c *sftp.Client, name string, size int64, to io.Writer) (sum [sha256.Size]byte, _ error) {
	file, err := c.Open(name)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	hash := sha256.New()
	// Use a large buffer, because the library pipelines its requests only within one large read.
	_, err = io.CopyBuffer(io.MultiWriter(to, hash), io.LimitReader(file, size+1), make([]byte, min(size+1, 2<<20)))
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// cause strips the file name from err, because the name may have come from a message. It also strips the server's own
// text, which may repeat the name.
func cause(err error) error {
	status, answered := errors.AsType[*sftp.StatusError](err)
	for _, known := range []error{fs.ErrNotExist, fs.ErrPermission, fs.ErrExist} {
		if errors.Is(err, known) {
			return known
		}
	}
	if answered {
		return fmt.Errorf("the server returned status %d; its disk may be full, or a name may be too long", status.Code)
	} else if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return withPath.Err
	}
	return err
}
