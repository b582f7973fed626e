// Package inquiry answers what operators and compliance officers ask of the evidence in a state layer: where a message is, what
// has failed, whether a store is complete, and what is held on a person. The command line and the admin API both ask a [Desk],
// which enters each question in the audit log.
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

// Desk answers one caller.
type Desk struct {
	// Engine runs on State. It reaches the brokers and has the secret, and need have no routes.
	Engine *route.Engine
	State  state.Store
	Who    string
	// StoreKeys open encrypted entries.
	StoreKeys string
	// Pseudonyms, if set, is tried beside the engine's secret.
	Pseudonyms pseudonym.Func
	// Compile makes an expression of a key's, and Condition one of a caller's text in expr.
	Compile   func(catalogue.Source) (route.Expression, error)
	Condition func(string) (route.Expression, error)
	// Redact, if set, is what the caller sees messages through. Such a caller may not search by a personal value.
	Redact route.Processor
}

// ErrForbidden is the error of a search that could test a guess at a personal value, by a caller who sees only pseudonyms.
var ErrForbidden = errors.New("a search by a personal value in clear needs the role bodies; search by its pseudonym instead")

// A refusal has the text of its error, and is of a kind such as [route.ErrInvalid].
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

// store returns one that exists.
func (d *Desk) store(ctx context.Context, name string) (*archive.Store, error) {
	store, err := archive.Open(d.State, name, d.StoreKeys)
	if err != nil {
		return nil, invalid("%w", err)
	}
	_, err = store.Head(ctx)
	return store, err
}

// secrets returns the functions that may have made the pseudonyms.
func (d *Desk) secrets() (all []pseudonym.Func) {
	if secret, err := route.Internal(private.Key).Secret(d.Engine); err == nil {
		all = append(all, pseudonym.With(secret))
	}
	if d.Pseudonyms != nil {
		all = append(all, d.Pseudonyms)
	}
	return all
}

// Period is from Since up to Until, each as [archive.ParseTime] reads it.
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
