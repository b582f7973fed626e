package kafka

import (
	"errors"
	"slices"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
)

// A onceSource is a source with exactlyOnce.
type onceSource struct{ *source }

// Covers returns an error if a send to u cannot be part of the source's transaction. The engine calls it for each send
// when the route is added.
func (s onceSource) Covers(u route.URI, to any, _ private.Access) error {
	if own, ok := to.(*sink); ok && !own.sameAs(s.cluster) {
		return errOtherCluster
	} else if !ok && (to != nil || u.Scheme != "kafka") {
		return errors.New("only a send to Kafka can be in its transaction; use a wire tap, enrich for a lookup, or a route that reads the output")
	}
	return nil
}

var errOtherCluster = errors.New("this send uses different brokers or credentials from the source, so it cannot be in the transaction")

func (o cluster) sameAs(other cluster) bool {
	return o.login == other.login && (o.Brokers == other.Brokers || o.sharesBroker(other))
}

func (o cluster) sharesBroker(other cluster) bool {
	return slices.ContainsFunc(o.addresses(), func(a string) bool { return slices.Contains(other.addresses(), a) })
}
