package private

import "github.com/sakia-go/sakia/route/uri"

// Witness observes the external effects of one message, of type M, as it runs through the routes that are being
// watched. Shadowing uses it to compare two versions of a route. Its methods may be called from any goroutine.
type Witness[M any] interface {
	// Effect is called instead of performing a send or another effect. Unless the engine is a sandbox, it must call do,
	// which performs the effect.
	Effect(m M, e Effect, do func() error) error
	// Ended receives the result of routing the message. Only the first call counts.
	Ended(m M, err error)
	// Stuck is like Ended, for a failure that is about to be retried, possibly forever.
	Stuck(m M, err error)
	// Hold reports that work on the message continues, for example in a tap's queue, until release is called.
	Hold() (release func())
	// Excuse reports that a tap's output is not deterministic, so it should not be compared. If tap is "", that applies
	// to the whole message.
	Excuse(tap, why string)
}

// Effect is an external effect of a message: a send, a wait in a spool or a group, or a call to user-written Go code.
type Effect struct {
	// Target is the destination, and Options is the rest of its URI. Both may contain text from the message, and the
	// options may contain secrets.
	Target  string
	Options []uri.Option
	// Step is the step's name as the route defines it.
	Step string
	// Tap is the ID of the tap that made this copy of the message, or "" for the original.
	Tap string
	// Replies is set if the effect may change the message, Last if no step follows it, and Code if it is user-written
	// Go code.
	Replies, Last, Code bool
}
