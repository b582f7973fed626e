package status

import (
	"fmt"
	"strings"
	"time"
)

// Action is what a [Command] does.
type Action string

// Command is an instruction to the control bus.
type Command struct {
	Action Action `json:"action"`
	Target string `json:"target"`
	Value  string `json:"value,omitempty"`
}

// AuditEntry records something that an operator did. Its action is one that route.Engine.Control accepts; or peek,
// retry, skip, attach, resend or search; or the name of a command that works on the state layer.
type AuditEntry struct {
	Time time.Time `json:"time"`
	Who  string    `json:"who"`
	Command
	// Outcome is "done" or "failed". It is "unknown" while the action is running, or if the process ended before the
	// action did.
	Outcome string `json:"outcome,omitempty"`
	// Seq is the entry's sequence number in the state layer.
	Seq int64 `json:"-"`
}

// Resend says what route.Engine.Resend sends again: a route's dead letters, or a tap's copies.
type Resend struct {
	Route string
	// From, if set, is an endpoint to read instead of the route's dead letter channel.
	From string
	// WithoutHeaders also sends dead letters whose envelope is encrypted with a key that has been lost. They are sent
	// without the headers in the envelope.
	WithoutHeaders bool

	// Tap names a durable tap whose set-aside copies are to be sent again.
	Tap string
}

// Resent is the outcome of a [Resend].
type Resent struct {
	// Passed counts the messages that completed their route, and Failed those that were dead-lettered or set aside
	// again.
	Passed int64 `json:"-"`
	Failed int64 `json:"failed,omitempty"`
	// Waiting counts a tap's copies that are back in its spool and have not been attempted yet.
	Waiting int64 `json:"waiting,omitempty"`
	// WithoutHeaders counts the dead letters that had no envelope, such as those from earlier versions of Sakia. They
	// were sent with only the headers that the dead letter endpoint kept.
	WithoutHeaders int64 `json:"without_headers,omitempty"`
}

// String describes the outcome in a sentence.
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
