package wiretap

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"sync/atomic"

	"github.com/sakia-go/sakia/route"
)

// goldenStep is 2⁶⁴ divided by the golden ratio. Its multiples cover the range evenly and have no short period. A
// sample therefore has the right size, but does not fall into step with traffic that arrives in a repeating order.
const goldenStep = 0x9e3779b97f4a7c15

type sampler struct{ position atomic.Uint64 }

func (s *sampler) keep(ctx context.Context, share float64, by route.Expression, ex *route.Exchange) (bool, error) {
	if share == 1 {
		return true, nil
	}
	var point uint64
	if by == nil {
		point = s.position.Add(goldenStep)
	} else {
		key, err := by.Evaluate(ctx, ex)
		if err != nil {
			return false, err
		}
		sum := sha256.Sum256([]byte(route.Text(key)))
		point = binary.BigEndian.Uint64(sum[:])
	}
	return float64(point) < share*(1<<64), nil
}
