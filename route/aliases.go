package route

import (
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route/header"
	"github.com/sakia-go/sakia/route/internal/content"
	"github.com/sakia-go/sakia/route/status"
	"github.com/sakia-go/sakia/route/uri"
)

// These types are declared in the packages below this one, which have their fields and methods.
type (
	// Header is one name and its value, which keeps the type that the broker gave it.
	Header = header.Header
	// Headers keeps a message's headers in order, with repeats. Look-up ignores case.
	Headers = header.Headers
	// HiddenHeader is a header that expressions can read by its name, and that nothing else sees.
	HiddenHeader = header.Hidden
	// Origin says where a message entered the engine.
	Origin = header.Origin
	// URI names an endpoint, as in kafka:orders?groupId=billing.
	URI = uri.URI
	// URIOption is one option of a [URI], with its value decoded.
	URIOption = uri.Option
	// OptionInfo describes an option of a component or a key of a pattern, as its tags declare it.
	OptionInfo = option.Info

	// JSON is a string with a value in its JSON spelling. Expressions return objects and arrays in this form,
	// which keeps the order of members and the digits of numbers, and which nobody can edit in place.
	JSON = content.JSON
	// Stream is a body that is above the limit on a message's size, and so stays where it is. Only a
	// streaming split can read it; any other step that tries to fails.
	Stream = content.Stream
	// Typed is a body or a key that has a schema, with what the schema has read. Nothing may edit it.
	Typed = content.Typed

	// RouteStatus is a route's shape and what has gone through it in this process.
	RouteStatus = status.Route //nolint:revive // it stands beside TapStatus and StepStatus
	// StepStatus is one step of a [RouteStatus].
	StepStatus = status.Step
	// BranchStatus is steps that follow one another.
	BranchStatus = status.Branch
	// ChannelStatus is what a broker says of a channel that a route reads, or that a tap writes.
	ChannelStatus = status.Channel
	// MonitorStatus is how far a monitor has got.
	MonitorStatus = status.Monitor
	// TapInfo says what a tap is and why it exists.
	TapInfo = status.TapInfo
	// TapStatus is a tap with its ledger.
	TapStatus = status.Tap
	// Ledger accounts for every message that has reached a tap in this process.
	Ledger = status.Ledger
	// Volume is what a tap has delivered in this process.
	Volume = status.Volume
	// SpoolStatus is the extent of a spool, over all instances.
	SpoolStatus = status.Spool
	// Health is the state of an engine.
	Health = status.Health
	// Problem is something that the engine is waiting out, such as a broker that is down.
	Problem = status.Problem
	// Stuck is a message that keeps failing, and so holds its lane up.
	Stuck = status.Stuck
	// Incident is the failure of a step, whether or not it was then handled.
	Incident = status.Incident
	// Counter names a figure that a component counts, for one channel.
	Counter = status.Counter
	// Histogram counts durations, from any goroutine.
	Histogram = status.Histogram
	// Distribution is a [Histogram] as Prometheus takes it.
	Distribution = status.Distribution
	// Command is an order to the control bus.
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
