package private

import "github.com/sakia-go/sakia/route/uri"

// Witness sees what one message, of type M, does outside the routes that are watched. Any goroutine may call it.
type Witness[M any] interface {
	// Effect is called in the place of a send or the like. Unless the engine is a sandbox, it must call do.
	Effect(m M, e Effect, do func() error) error
	// Ended gets the result of the routing. Only the first call counts.
	Ended(m M, err error)
	// Stuck is Ended for a failure that is about to be retried, perhaps for ever.
	Stuck(m M, err error)
	// Hold says that work goes on, as in a tap's queue, until release is called.
	Hold() (release func())
	// Excuse says that what a tap has sent is a matter of chance. For the tap "", it says so of the whole message.
	Excuse(tap, why string)
}

// Effect is something that a message does outside itself: a send, a wait in a spool or a group, or a team's own Go code.
type Effect struct {
	// Target is what it reaches, and Options the rest of that URI. Both may hold text from the message, and the options secrets.
	Target  string
	Options []uri.Option
	// Step names it as the route has it.
	Step string
	// Tap is that whose copy the message is, or "".
	Tap string
	// Replies says that it may change the message, and Last that no step follows it. Code marks a team's own.
	Replies, Last, Code bool
}
