package route

import (
	"errors"
	"fmt"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// A transactional source commits a message's sends together with its acknowledgement.
type transactional interface {
	// Covers returns the reason why a send cannot be part of the transaction, or nil if it can. sink is nil if the URI
	// is completed for each message.
	Covers(u URI, sink any, _ private.Access) error
}

var errMiddleware = errors.New("exactlyOnce rules out middleware and Mount, since middleware can publish, acknowledge or drop a message outside the transaction")

func (r *runningRoute) isTransactional() bool { return r.HasTransactions }

// checkTransactions returns an error for each step that its route's transaction cannot cover. It skips the steps that
// are in refused, and adds the others to it. The caller holds e.mu.
func (e *Engine) checkTransactions(refused map[*graph.Node]bool) error {
	var all []error
	for _, r := range e.graph.Transactional() {
		source := r.Source.(transactional)
		for n, why := range e.graph.Uncovered(r, func(s graph.Send) error { return source.Covers(s.URI, s.Sink, private.Key) }) {
			if !refused[n] {
				refused[n], all = true, append(all, At(n.Place, fmt.Errorf("%s: route %s is exactlyOnce, and %w", n.Name, r.ID, why)))
			}
		}
	}
	return errors.Join(all...)
}

// noteIrreversible records that the step which is being built has an effect that a transaction could not roll back.
func (s *Scope) noteIrreversible(effect string) {
	if s.node != nil && s.defining() {
		s.node.Effect = effect
	}
}

const keeps = "keeps something of each message"

// Keeps declares that the step remembers messages, which an exactly-once route does not allow. [Scope.State] declares
// this implicitly.
func (internalAPI) Keeps(s *Scope) { s.noteIrreversible(keeps) }

// LooksUp declares that the step's sends are only queries, and so are safe to repeat.
func (internalAPI) LooksUp(s *Scope) { s.node.LooksUp = true }

// Transact arranges for begin to be called at each attempt of a source's message. begin returns the stage that collects
// the sends of that attempt for the transaction.
func (internalAPI) Transact(ex *Exchange, begin func() private.Stage) {
	ex.onEntry = func(ex *Exchange) { ex.receipt.Stage = begin() }
}

// Stage returns the stage that [internalAPI.Transact] created for ex's source message. It returns nil if there is none,
// or if the source does not wait for ex.
func (internalAPI) Stage(ex *Exchange) private.Stage { return ex.receipt.Staging() }

// Staged records that a send of ex has been added to its [internalAPI.Stage].
func (internalAPI) Staged(ex *Exchange) { ex.staged = true }

// WhenCommitted reports whether ex was sent within a transaction. If so, f is called with the transaction's outcome.
func (internalAPI) WhenCommitted(ex *Exchange, f func(committed bool)) bool {
	if ex.staged {
		ex.receipt.Staging().Then(f)
	}
	return ex.staged
}

// Uncommitted counts n messages as unfinished that a lane acknowledged, but that the source could not commit before the
// shutdown.
func (internalAPI) Uncommitted(in *Intake, n int) { in.engine.host.Abandoned.Add(int64(n)) }
