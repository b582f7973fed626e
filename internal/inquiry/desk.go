// Package inquiry answers the questions that operators and compliance officers ask of a state layer: where a message
// is, what has failed, whether a store is complete, and what data is stored about a person. The command line and the
// admin API both use a [Desk], which records each question in the audit log.
package inquiry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

// Desk runs inquiries on behalf of one caller, named by Who.
type Desk struct {
	// Engine uses State as its state layer. It provides access to the brokers and the secret for pseudonyms, and needs
	// no routes.
	Engine *route.Engine
	State  state.Store
	Who    string
	// StoreKeys are the keys that decrypt encrypted entries.
	StoreKeys string
	// Pseudonyms, if set, is tried in addition to the engine's secret.
	Pseudonyms pseudonym.Func
	// Compile compiles a business key's expression. Condition compiles a condition that the caller wrote in expr.
	Compile   func(catalogue.Source) (route.Expression, error)
	Condition func(string) (route.Expression, error)
	// Redact, if set, is applied to every message that the caller sees. Such a caller may not search by a personal
	// value.
	Redact route.Processor
}

// ErrForbidden is returned when a caller who may see only pseudonyms searches by an unredacted personal value. Such a
// search could confirm a guess at the value.
var ErrForbidden = errors.New("a search by a personal value in clear needs the role bodies; search by its pseudonym instead")

// A refusal is an error that keeps its own text but also matches a sentinel error, such as [route.ErrInvalid].
type refusal struct {
	error
	kind error
}

func (r refusal) Is(target error) bool { return target == r.kind }

func invalid(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), route.ErrInvalid}
}

func (d *Desk) audited(ctx context.Context, action, target, detail string, do func() error) error {
	return route.Audited(ctx, d.State, d.Who, route.Command{Action: route.Action(action), Target: target, Value: detail}, do)
}

// store opens the named store, and returns an error if it does not exist.
func (d *Desk) store(ctx context.Context, name string) (*archive.Store, error) {
	store, err := archive.Open(d.State, name, d.StoreKeys)
	if err != nil {
		return nil, invalid("%w", err)
	}
	_, err = store.Head(ctx)
	return store, err
}

// secrets returns a pseudonym function for each secret that the stored pseudonyms may be derived from.
func (d *Desk) secrets() (all []pseudonym.Func) {
	if secret, err := route.Internal(private.Key).Secret(d.Engine); err == nil {
		all = append(all, pseudonym.With(secret))
	}
	if d.Pseudonyms != nil {
		all = append(all, d.Pseudonyms)
	}
	return all
}

// Period is a time range from Since (inclusive) to Until (exclusive), each in a format that [archive.ParseTime]
// accepts.
type Period struct {
	Since string `json:"since,omitempty"`
	Until string `json:"until,omitempty"`
}

func (p Period) parse() (r route.Range, err error) {
	if r.Since, err = archive.ParseTime(p.Since); err != nil {
		return r, invalid("since: %w", err)
	} else if r.Until, err = archive.ParseTime(p.Until); err != nil {
		return r, invalid("until: %w", err)
	} else if !r.Until.IsZero() && !r.Since.Before(r.Until) {
		return r, invalid("the period ends before it starts")
	}
	return r, nil
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
