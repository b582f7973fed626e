package status

import "time"

// Problem is a fault that the engine keeps retrying until it recovers, such as a stuck lane or a broker that is down.
type Problem struct {
	Subject string    `json:"subject"`
	Cause   string    `json:"cause"`
	Since   time.Time `json:"since"`
	// Advisory is true if the main flow is unaffected, as when the observer of a best-effort tap is down.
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

// Counter identifies a metric that a component counts for one channel.
type Counter struct{ Name, Help, Route, Channel string }

// Stuck describes a message that keeps failing, and so blocks its lane.
type Stuck struct {
	// ID identifies the message within this process, for as long as the message is stuck.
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

// Mistake is an error in a route's definition. Place is the file and line.
type Mistake struct {
	Place string
	Err   error
}

func (m *Mistake) Error() string { return m.Place + ": " + m.Err.Error() }

// Unwrap returns the error without its location.
func (m *Mistake) Unwrap() error { return m.Err }
