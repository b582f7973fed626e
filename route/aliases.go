package route

import (
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route/header"
	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/status"
	"github.com/sakia-go/sakia/route/uri"
)

// These types are declared in the packages below this one. See those packages for their fields and methods.
type (
	// Header is one name and its value, which keeps the type that the broker gave it.
	Header = header.Header
	// Headers contains a message's headers in order, including repeated names. Lookups ignore case.
	Headers = header.Headers
	// HiddenHeader is a header that expressions can read by name, but that is invisible to everything else.
	HiddenHeader = header.Hidden
	// Origin says where a message entered the engine.
	Origin = header.Origin
	// URI names an endpoint, as in kafka:orders?groupId=billing.
	URI = uri.URI
	// URIOption is one option of a [URI], with its value decoded.
	URIOption = uri.Option
	// OptionInfo describes an option of a component or a key of a pattern, as its tags declare it.
	OptionInfo = option.Info

	// JSON is a string that contains a value encoded as JSON. Expressions return objects and arrays in this form,
	// because it preserves the order of members and the digits of numbers, and cannot be modified in place.
	JSON = content.JSON
	// Stream is a body that exceeds the message size limit, and so is not loaded into memory. Only a streaming split
	// can read it. Any other step that tries to read it fails.
	Stream = content.Stream
	// Typed is a body or a key together with its schema and its decoded value. It must not be modified.
	Typed = content.Typed

	// RouteStatus describes a route's steps and counts the messages that have passed through them in this process.
	RouteStatus = status.Route //nolint:revive // named to match TapStatus and StepStatus
	// StepStatus is one step of a [RouteStatus].
	StepStatus = status.Step
	// BranchStatus is a sequence of steps in a [RouteStatus].
	BranchStatus = status.Branch
	// ChannelStatus is what a broker reports about a channel that a route reads or a tap writes.
	ChannelStatus = status.Channel
	// MonitorStatus describes a monitor's progress.
	MonitorStatus = status.Monitor
	// TapInfo says what a tap is and why it exists.
	TapInfo = status.TapInfo
	// TapStatus is a tap with its ledger.
	TapStatus = status.Tap
	// Ledger accounts for every message that has reached a tap in this process.
	Ledger = status.Ledger
	// Volume is what a tap has delivered in this process.
	Volume = status.Volume
	// SpoolStatus is the size of a spool, summed over all instances.
	SpoolStatus = status.Spool
	// Health is an engine's readiness and its current problems.
	Health = status.Health
	// Problem is a condition that the engine is waiting to recover from, such as a broker that is down.
	Problem = status.Problem
	// Stuck is a message that keeps failing, and so blocks its lane.
	Stuck = status.Stuck
	// Incident is the failure of a step, whether or not it was then handled.
	Incident = status.Incident
	// Counter names a figure that a component counts, for one channel.
	Counter = status.Counter
	// Histogram counts durations. It is safe for concurrent use.
	Histogram = status.Histogram
	// Distribution is a snapshot of a [Histogram] in the form that Prometheus uses.
	Distribution = status.Distribution
	// Command is an instruction to the control bus, such as to stop a route.
	Command = status.Command
	// Action is what a [Command] does.
	Action = status.Action
	// AuditEntry is something that an operator has done.
	AuditEntry = status.AuditEntry
	// Resend says what [Engine.Resend] sends again: a route's dead letters, or a tap's copies.
	Resend = status.Resend
	// Mistake is something wrong in a route's definition, with the file and line that it is in.
	Mistake = status.Mistake
	// Resent is the outcome of a [Resend].
	Resent = status.Resent
)

// ParseURI splits text into its parts, as [uri.Parse] describes.
func ParseURI(text string) (URI, error) { return uri.Parse(text) }
