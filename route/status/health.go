package status

import "time"

// Problem is something that the engine is waiting out, such as a stuck lane or a broker that is down.
type Problem struct {
	Subject string    `json:"subject"`
	Cause   string    `json:"cause"`
	Since   time.Time `json:"since"`
	// Advisory is true if the main flow is unaffected, as with the observer of a best-effort tap.
	Advisory bool `json:"advisory"`
	// PublicCause is Cause without the part that may quote a message.
	PublicCause string `json:"-"`
}

// Health is the state of an engine.
type Health struct {
	// Ready is true while the engine runs, its sources have connected, and no problem affects the
	// main flow.
	Ready    bool      `json:"ready"`
	Problems []Problem `json:"problems"`
}

// Counter names a figure that a component counts, for one channel.
type Counter struct{ Name, Help, Route, Channel string }

// Stuck is a message that keeps failing, and so holds its lane up.
type Stuck struct {
	// ID names it to this process, for as long as it is stuck.
	ID       string    `json:"id"`
	Route    string    `json:"route"`
	Tap      string    `json:"tap,omitempty"`
	Lane     string    `json:"lane"`
	Step     string    `json:"step"`
	Message  string    `json:"message"`
	Since    time.Time `json:"since"`
	Attempts int       `json:"attempts"`
	Error    string    `json:"error"`
	// PublicError is Error without the part that may quote the message.
	PublicError string `json:"-"`
}

// Incident is the failure of a step, whether or not it was then handled.
type Incident struct {
	Time    time.Time `json:"time"`
	Route   string    `json:"route"`
	Step    string    `json:"step"`
	Message string    `json:"message"`
	Error   string    `json:"error"`
	// PublicError is Error without the part that may quote the message.
	PublicError string `json:"-"`
}

// Mistake is something wrong in a route's definition, with the file and line that it is in.
type Mistake struct {
	Place string
	Err   error
}

func (m *Mistake) Error() string { return m.Place + ": " + m.Err.Error() }

// Unwrap returns the mistake without its place.
func (m *Mistake) Unwrap() error { return m.Err }
