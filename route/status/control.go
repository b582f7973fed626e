package status

import (
	"fmt"
	"strings"
	"time"
)

// Action is what a [Command] does.
type Action string

// Command is an order to the control bus.
type Command struct {
	Action Action `json:"action"`
	Target string `json:"target"`
	Value  string `json:"value,omitempty"`
}

// AuditEntry is something that an operator has done. Besides those of route.Engine.Control, the actions
// are peek, retry, skip, attach, resend and search, and those of commands that work on the state layer.
type AuditEntry struct {
	Time time.Time `json:"time"`
	Who  string    `json:"who"`
	Command
	// Outcome is done or failed. It is unknown while the action lasts, or if its process ended meanwhile.
	Outcome string `json:"outcome,omitempty"`
	// Seq is its place in the state layer.
	Seq int64 `json:"-"`
}

// Resend says what route.Engine.Resend sends again: a route's dead letters, or a tap's copies.
type Resend struct {
	Route string
	// From, if set, is read in the place of the route's dead letter channel.
	From string
	// WithoutHeaders also sends letters whose envelope is sealed with a key that has been lost.
	WithoutHeaders bool

	// Tap names a durable tap, for the copies that it has set aside.
	Tap string
}

// Resent is the outcome of a [Resend].
type Resent struct {
	// Passed have been routed to their end, and Failed have been given up again.
	Passed int64 `json:"-"`
	Failed int64 `json:"failed,omitempty"`
	// Waiting are a tap's copies that are back in its spool, and have not been tried yet.
	Waiting int64 `json:"waiting,omitempty"`
	// WithoutHeaders had no envelope, as dead letters of earlier versions have none. They went with only
	// the headers that their endpoint kept.
	WithoutHeaders int64 `json:"without_headers,omitempty"`
}

// String gives the outcome as a sentence.
func (r Resent) String() string {
	parts := []string{fmt.Sprint(r.Passed, " sent again")}
	note := func(n int64, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	note(r.Failed, "failed again")
	note(r.Waiting, "back in the spool and not sent yet")
	note(r.WithoutHeaders, "without their source's headers, since they have no valid sakia_envelope (earlier versions of Sakia wrote none)")
	return strings.Join(parts, "; ")
}
