// Package admin serves an engine's health, taps and counters over HTTP. It only reads, and shows
// nothing from a message's body. Start with [Handler].
package admin

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/route"
)

// Engine is what the API needs of a [route.Engine].
type Engine interface {
	Health() route.Health
	Taps() []route.TapStatus
	Counters() map[string]int64
}

// Handler serves /healthz, /readyz, /api/taps and /metrics.
func Handler(e Engine) http.Handler {
	mux := http.NewServeMux()
	// A restart mends neither a stuck lane nor a broker, so liveness names them and stays up.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, e.Health())
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		health, status := e.Health(), http.StatusOK
		if !health.Ready {
			status = http.StatusServiceUnavailable
		}
		writeJSON(w, status, health)
	})
	mux.HandleFunc("GET /api/taps", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, e.Taps())
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write([]byte(metrics(e)))
	})
	return mux
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(v) // the client has gone
}

// metrics writes the counters and the taps' ledgers in Prometheus's text format.
func metrics(e Engine) string {
	series := e.Counters()
	label := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, t := range e.Taps() {
		id := label.Replace(t.ID)
		series[`sakia_tap_pending{tap="`+id+`"}`] = t.Pending
		if s := t.Spool; s.Name != "" {
			for name, n := range map[string]int64{"waiting": s.Waiting, "bytes": s.Bytes, "max_bytes": s.MaxBytes, "set_aside": s.SetAside} {
				series[`sakia_tap_spool_`+name+`{tap="`+id+`"}`] = n
			}
		}
		for outcome, n := range map[string]int64{
			"delivered": t.Delivered, "filtered": t.Filtered, "sampled_out": t.SampledOut, "dropped": t.Dropped, "failed": t.Failed,
		} {
			series[`sakia_tap_copies_total{tap="`+id+`",outcome="`+outcome+`"}`] = n
		}
	}
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(series)) {
		fmt.Fprintln(&out, name, series[name])
	}
	return out.String()
}
