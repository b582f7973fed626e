package monitor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/route"
)

// Summary emits one message for each window and key. The message contains the number of messages, and the sum and
// percentiles of a value. A message that arrives after its window has closed causes an additional summary for that
// window.
type Summary struct {
	Common
	// Window is the period that each summary covers. The default is a minute.
	Window time.Duration
	// By, if set, gives the key to group by. Value, if set, gives the number to summarise. A message whose value is nil
	// is only counted.
	By, Value route.Expression
	// Percentiles lists the percentiles to report, by default 50, 95 and 99. They are accurate to within 1%.
	Percentiles []float64
}

// Figures is the body of a summary, in JSON.
type Figures struct {
	Start       time.Time          `json:"start"`
	End         time.Time          `json:"end"`
	Key         string             `json:"key"`
	Count       int                `json:"count"`
	Sum         json.Number        `json:"sum,omitempty"`
	Min         *float64           `json:"min,omitempty"`
	Max         *float64           `json:"max,omitempty"`
	Percentiles map[string]float64 `json:"percentiles,omitempty"`
}

// Kind implements [Monitor].
func (Summary) Kind() string { return "summary" }

// Build implements [Monitor].
func (o Summary) Build(s *route.Scope, steps route.Processor) (route.Processor, error) {
	if slices.ContainsFunc(o.Percentiles, func(p float64) bool { return !(p > 0 && p <= 100) }) {
		return nil, errors.New("summary: each percentile must be greater than 0 and at most 100")
	}
	_, p, err := o.build(s, o.Kind(), steps, o.blank, func(ctx context.Context, ex *route.Exchange, e *event) (bool, error) {
		var keyErr, err error
		e.Key, keyErr = text(ctx, o.By, ex)
		e.Text, err = text(ctx, o.Value, ex)
		if n, numberErr := strconv.ParseFloat(e.Text, 64); err == nil && e.Text != "" && (numberErr != nil || !(math.Abs(n) < 1e100)) {
			err = route.Permanent(errors.New("the value is not a number"))
		}
		return true, cmp.Or(keyErr, err)
	})
	return p, errors.Join(err, route.Check(o.By), route.Check(o.Value), checkWindow(cmp.Or(o.Window, time.Minute)))
}

func (o Summary) blank() machine {
	if o.Percentiles == nil {
		o.Percentiles = []float64{50, 95, 99}
	}
	return &summaries{cmp.Or(o.Window, time.Minute).Milliseconds(), o.Percentiles, map[int64]map[string]*figures{}}
}

// summaries is the state machine of a [Summary] monitor.
type summaries struct {
	window      int64
	percentiles []float64
	Open        map[int64]map[string]*figures `json:"open"`
}

const (
	// The sum is kept in whole billionths, so that amounts of money add up exactly.
	sumPlaces = 9
	// growth is the ratio between the bounds of a histogram bucket. A bucket's midpoint is therefore within 1% of every
	// value in the bucket.
	growth = 1.02
	// smallest is the magnitude at which bucket 1 starts. Smaller magnitudes go in bucket 0, and negative values go in
	// buckets with negative numbers.
	smallest = 1e-9
)

type figures struct {
	Count   int         `json:"count"`
	Values  int         `json:"values"`
	Sum     big.Int     `json:"sum"`
	Min     float64     `json:"min"`
	Max     float64     `json:"max"`
	Buckets map[int]int `json:"buckets"`
}

func (m *summaries) observe(e event, _ *findings) {
	start := e.Time - e.Time%m.window
	if m.Open[start] == nil {
		m.Open[start] = map[string]*figures{}
	}
	keys := m.Open[start]
	if keys[e.Key] == nil && len(keys) >= 10*mostSeries {
		e.Key = otherKeys
	}
	if keys[e.Key] == nil {
		keys[e.Key] = &figures{Buckets: map[int]int{}}
	}
	keys[e.Key].add(e.Text)
}

func (f *figures) add(text string) {
	f.Count++
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return
	}
	if f.Values++; f.Values == 1 {
		f.Min, f.Max = value, value
	}
	f.Min, f.Max = min(f.Min, value), max(f.Max, value)
	bucket := 0
	if math.Abs(value) > smallest {
		bucket = int(math.Copysign(math.Ceil(math.Log(math.Abs(value)/smallest)/math.Log(growth)), value))
		if exact, ok := new(big.Rat).SetString(text); ok {
			billionths, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(sumPlaces), ".", "", 1), 10)
			f.Sum.Add(&f.Sum, billionths)
		}
	}
	f.Buckets[bucket]++
}

func (f *figures) percentile(p float64) float64 {
	rank := int(math.Ceil(p / 100 * float64(f.Values)))
	for _, bucket := range slices.Sorted(maps.Keys(f.Buckets)) {
		if rank -= f.Buckets[bucket]; rank <= 0 && bucket == 0 {
			return 0
		} else if rank <= 0 {
			middle := math.Copysign(smallest*math.Pow(growth, math.Abs(float64(bucket))-0.5), float64(bucket))
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(middle, 'g', 6, 64), 64)
			return min(max(rounded, f.Min), f.Max)
		}
	}
	return f.Max
}

func (m *summaries) advance(to int64, found *findings) {
	for _, start := range slices.Sorted(maps.Keys(m.Open)) {
		if start+m.window > to {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(m.Open[start])) {
			f := m.Open[start][key]
			out := Figures{Start: timeOf(start), End: timeOf(start + m.window), Key: key, Count: f.Count}
			if f.Values > 0 {
				sum := new(big.Rat).SetFrac(&f.Sum, big.NewInt(1e9)).FloatString(sumPlaces)
				out.Sum, out.Min, out.Max = json.Number(strings.TrimSuffix(strings.TrimRight(sum, "0"), ".")), &f.Min, &f.Max
				out.Percentiles = map[string]float64{}
				for _, p := range m.percentiles {
					out.Percentiles["p"+strconv.FormatFloat(p, 'f', -1, 64)] = f.percentile(p)
				}
			}
			found.bodies = append(found.bodies, route.Text(out))
		}
		delete(m.Open, start)
	}
}
