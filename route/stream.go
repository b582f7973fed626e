package route

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
)

// Stream is a body that is above the limit on a message's size, and so stays where it is. Only a
// streaming split can read it; any other step that tries to fails.
type Stream struct {
	// Open starts to read it from the beginning.
	Open func() (io.ReadCloser, error)
	// Parts, if set, is what a step has decided that it consists of.
	Parts func(io.Reader) iter.Seq2[any, error]
}

// errStreamed is raised as a panic, since the methods that read a body have no error to return, and
// an empty body in its place could be sent on.
var errStreamed = errors.New("the message is above the size limit, so only a streaming split can read it")

// Stream returns the body if it is a stream, and else nil.
func (ex *Exchange) Stream() *Stream { return ex.body.stream }

// Open starts to read the body, whether or not it is a stream.
func (ex *Exchange) Open() (io.ReadCloser, error) {
	if s := ex.Stream(); s != nil {
		return s.Open()
	}
	return io.NopCloser(strings.NewReader(ex.Text())), nil
}

// AcceptStreams says that a step can read a [Stream].
func (s *Scope) AcceptStreams() { s.engine.streams = true }

// Streams reports whether a source may deliver a [Stream] in the place of a message that is too large.
func (in *Intake) Streams() bool { return in.engine.streams }

// Divider is an expression that can give the parts of its value one by one, for a split.
type Divider interface {
	Expression
	Parts(ctx context.Context, ex *Exchange) iter.Seq2[any, error]
}
