package status

import (
	"slices"
	"sync/atomic"
	"time"
)

var bounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour,
}

// Histogram counts durations, from any goroutine. Its zero value is ready.
type Histogram struct {
	counts [len(bounds) + 1]atomic.Uint64
	micros atomic.Int64
}

// Distribution is a [Histogram] as Prometheus takes it.
type Distribution struct {
	Count   uint64  `json:"count"`
	Seconds float64 `json:"seconds"`
	// Within says how many took no longer than so many seconds.
	Within map[float64]uint64 `json:"-"`
}

// Observe counts d.
func (h *Histogram) Observe(d time.Duration) {
	i, _ := slices.BinarySearch(bounds[:], d)
	h.counts[i].Add(1)
	h.micros.Add(max(d.Microseconds(), 0))
}

// Distribution returns the counts now.
func (h *Histogram) Distribution() Distribution {
	d := Distribution{Seconds: float64(h.micros.Load()) / 1e6, Within: map[float64]uint64{}}
	for i := range h.counts {
		if d.Count += h.counts[i].Load(); i < len(bounds) {
			d.Within[bounds[i].Seconds()] = d.Count
		}
	}
	return d
}
