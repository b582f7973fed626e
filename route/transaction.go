package route

import (
	"errors"
	"fmt"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route/internal/graph"
)

// A transactional source commits a message's sends together with its acknowledgement.
type transactional interface {
	// Covers returns why a send cannot be in the transaction, or nil. The sink is nil if a message completes the URI.
	Covers(u URI, sink any, _ private.Access) error
}

var errMiddleware = errors.New("exactlyOnce rules out middleware and Mount, since middleware can publish, acknowledge or drop a message outside the transaction")

func (r *runningRoute) isTransactional() bool { return r.HasTransactions }

// checkTransactions refuses each step that a transaction cannot cover, unless it has been refused. It needs the engine's lock.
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

// outlives notes that the step which is being built has an effect that no transaction could take back.
func (s *Scope) outlives(effect string) {
	if s.node != nil && s.defining() {
		s.node.Effect = effect
	}
}

const keeps = "keeps something of each message"

// Keeps says that the step remembers messages. [Scope.State] does so by itself.
func (internalAPI) Keeps(s *Scope) { s.outlives(keeps) }

// LooksUp says that the step's sends only ask for something, and so may be repeated.
func (internalAPI) LooksUp(s *Scope) { s.node.LooksUp = true }

// Transact has begin called for each try of a source's message. It returns what takes the sends of that try.
func (internalAPI) Transact(ex *Exchange, begin func() private.Stage) {
	ex.onEntry = func(ex *Exchange) { ex.receipt.Stage = begin() }
}

// Stage returns what [internalAPI.Transact] has given the source's message, or nil if that does not wait for ex.
func (internalAPI) Stage(ex *Exchange) private.Stage { return ex.receipt.Staging() }

// Staged notes that ex has been sent to its [internalAPI.Stage].
func (internalAPI) Staged(ex *Exchange) { ex.staged = true }

// WhenCommitted reports whether ex waits for a transaction, and if so has f called with its outcome.
func (internalAPI) WhenCommitted(ex *Exchange, f func(committed bool)) bool {
	if ex.staged {
		ex.receipt.Staging().Then(f)
	}
	return ex.staged
}

// Uncommitted counts messages that a lane has acknowledged, and that the shutdown has kept its source from committing.
func (internalAPI) Uncommitted(in *Intake, n int) { in.engine.host.Abandoned.Add(int64(n)) }
