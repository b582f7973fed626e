package status

import "time"

// Ledger accounts for every message that has reached a tap in this process. Seen is always the sum
// of the other fields.
type Ledger struct {
	Seen       int64 `json:"seen"`
	Delivered  int64 `json:"delivered"`
	Filtered   int64 `json:"filtered"`
	SampledOut int64 `json:"sampled_out"`
	Dropped    int64 `json:"dropped"`
	Failed     int64 `json:"failed"`
	Pending    int64 `json:"pending"`
}

// TapInfo says what a tap is and why it exists.
type TapInfo struct {
	ID          string `json:"id"`
	Route       string `json:"route"`
	Step        int    `json:"step"`
	Place       string `json:"place,omitempty"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
	Delivery    string `json:"delivery"`
	// Buffer is how many copies may wait in memory.
	Buffer   int      `json:"buffer,omitempty"`
	CopyMode string   `json:"copy_mode"`
	Fields   []string `json:"fields,omitempty"`
	// Redaction is empty unless every copy is redacted before any step can send it.
	Redaction string `json:"redaction,omitempty"`
	// When and Percent select the messages. In a [Tap] they are the current settings, including any operator's changes.
	When    string  `json:"when,omitempty"`
	Percent float64 `json:"sample_percent"`
	// Live is true for a live tap, which route.Engine.Attach creates.
	Live       bool      `json:"live,omitempty"`
	Expires    time.Time `json:"expires,omitzero"`
	Owner      string    `json:"owner,omitempty"`
	Purpose    string    `json:"purpose,omitempty"`
	LegalBasis string    `json:"legal_basis,omitempty"`
	Retention  string    `json:"retention,omitempty"`
	ReviewBy   string    `json:"review_by,omitempty"`
}

// Tap is a tap with its ledger.
type Tap struct {
	TapInfo
	Ledger
	Enabled bool `json:"enabled"`
	// Changed is true while a setting from the control bus is in force.
	Changed bool `json:"changed"`
	// OperatorsWhen is true if an operator set When, and false if it comes from the route.
	OperatorsWhen bool   `json:"-"`
	Volume        Volume `json:"volume"`
	// Spool describes the spool of a durable tap.
	Spool Spool `json:"spool,omitzero"`
	// Unknown lists the fields that the tap's redaction did not recognise.
	Unknown UnknownFields `json:"unknown_fields,omitzero"`
}

// UnknownFields describes the fields that a redactor in this process could not classify by any format, vocabulary, path
// or known word.
type UnknownFields struct {
	// Count is the number of distinct field paths, up to 10,000.
	Count int `json:"count"`
	// Paths are the 100 most recently discovered paths. A name that looks personal is replaced with *.
	Paths []string `json:"paths,omitempty"`
}

// Volume is what a tap has delivered in this process.
type Volume struct {
	Bytes int64 `json:"bytes"`
	// Latency runs from when a message entered the engine until the observer had its copy.
	Latency Distribution `json:"latency"`
	// Seconds is the length of the measurement. MonthlyCopies and MonthlyBytes extrapolate the measured rate to 30
	// days.
	Seconds       float64 `json:"seconds"`
	MonthlyCopies int64   `json:"monthly_copies"`
	MonthlyBytes  int64   `json:"monthly_bytes"`
}

// Spool describes the size of a spool across all instances. It may be about a second out of date.
type Spool struct {
	Name     string `json:"name"`
	Waiting  int64  `json:"waiting"`
	Bytes    int64  `json:"bytes"`
	MaxBytes int64  `json:"max_bytes"`
	SetAside int64  `json:"set_aside"`
}
