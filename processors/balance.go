package processors

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/sakia-go/sakia/route"
)

// Balancer builds a step that distributes exchanges among targets.
type Balancer func(targets []route.Processor) (route.Processor, error)

// choosing returns a Balancer that sends each exchange to one target. newPick is called once, to make the function that
// picks the target. That function is called under a lock.
func choosing(key route.Expression, newPick func(targets int) (func(key string) int, error)) Balancer {
	return func(targets []route.Processor) (route.Processor, error) {
		pick, err := newPick(len(targets))
		var mu sync.Mutex
		return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
			k, err := text(ctx, key, ex)
			if err != nil {
				return err
			}
			mu.Lock()
			i := pick(k)
			mu.Unlock()
			return targets[i].Process(ctx, ex)
		}), errors.Join(err, route.Check(key))
	}
}

// RoundRobin sends to each target in turn.
func RoundRobin() Balancer {
	return choosing(nil, func(n int) (func(string) int, error) { return weighted(slices.Repeat([]int{1}, n), true), nil })
}

// Random picks a target at random for each exchange.
func Random() Balancer {
	return choosing(nil, func(n int) (func(string) int, error) { return func(string) int { return rand.IntN(n) }, nil })
}

// Weighted distributes exchanges in proportion to weights. With the weights 3 and 1, the first target gets three of
// every four exchanges. Within each such round the targets take turns if inTurn is set, and are picked at random
// otherwise.
func Weighted(inTurn bool, weights ...int) Balancer {
	return choosing(nil, func(n int) (func(string) int, error) {
		if len(weights) != n || slices.Min(weights) < 0 || slices.Max(weights) == 0 {
			return nil, fmt.Errorf("give a weight for each of the %d targets, none negative and not all 0", n)
		}
		return weighted(weights, inTurn), nil
	})
}

func weighted(weights []int, inTurn bool) func(string) int {
	var left []int
	total, at := 0, 0
	return func(string) int {
		if total == 0 {
			left, at = slices.Clone(weights), -1
			for _, w := range weights {
				total += w
			}
		}
		if inTurn {
			for at = (at + 1) % len(left); left[at] == 0; {
				at = (at + 1) % len(left)
			}
		} else {
			lot := rand.IntN(total)
			for at = 0; lot >= left[at]; at++ {
				lot -= left[at]
			}
		}
		left[at], total = left[at]-1, total-1
		return at
	}
}

// Sticky sends all exchanges with the same key to the same target, for as long as the process runs.
func Sticky(key route.Expression) Balancer {
	return choosing(key, func(n int) (func(string) int, error) {
		const buckets = 1 << 16 // keys are hashed into buckets to limit memory use
		targets := map[uint32]int{}
		return func(key string) int {
			hash := fnv.New32a()
			hash.Write([]byte(key))
			bucket := hash.Sum32() % buckets
			if _, known := targets[bucket]; !known {
				targets[bucket] = len(targets) % n
			}
			return targets[bucket]
		}, nil
	})
}

// Topic sends a copy to every target, and the original exchange continues unchanged.
func Topic() Balancer {
	return func(targets []route.Processor) (route.Processor, error) {
		return Multicast(Fanout{Strategy: UseOriginal(), StopOnError: true}, targets...), nil
	}
}
