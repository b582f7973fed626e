package admin

import (
	"context"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// channelCache keeps scrapes and consoles from asking the brokers too often, or waiting long for them.
type channelCache struct {
	mu    sync.Mutex
	asked time.Time
	all   []route.ChannelStatus
}

func (s *server) channelsNow() []route.ChannelStatus {
	const fresh, patience = 10 * time.Second, 4 * time.Second
	c := &s.channels
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.asked) > fresh {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		c.all, c.asked = s.engine.Channels(ctx), time.Now()
	}
	return c.all
}

func (s *server) metrics() handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	return respond(func(r request) (string, error) {
		metrics.ServeHTTP(r.w, r.Request)
		return "", errWritten
	})
}

// A collector reads the engine's own counts at each scrape, so that a message pays nothing for Prometheus.
type collector struct{ *server }

func (collector) Describe(chan<- *prometheus.Desc) {}

// A series emits metrics that share a set of labels.
type series struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (s series) with(name, value string) series {
	n := len(s.names)
	return series{s.out, append(s.names[:n:n], name), append(s.values[:n:n], strings.ToValidUTF8(value, "?"))}
}

func (s series) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("sakia_"+name, help, s.names, nil)
}

func (s series) counter(name, help string, n int64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name+"_total", help), prometheus.CounterValue, float64(n), s.values...)
}

func (s series) gauge(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, value, s.values...)
}

func (s series) flag(name, help string, on bool) {
	s.gauge(name, help, map[bool]float64{true: 1}[on])
}

func (s series) histogram(name, help string, d route.Distribution) {
	s.out <- prometheus.MustNewConstHistogram(s.describe(name+"_seconds", help), d.Count, d.Seconds, d.Within, s.values...)
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	all, stuck := series{out: out}, map[string]float64{}
	all.flag("ready", "Whether the engine is ready, as /readyz reports it.", c.engine.Health().Ready)
	for _, s := range c.engine.Stuck() {
		stuck[s.Route]++
	}
	for _, r := range c.engine.Routes() {
		s := all.with("route", r.ID)
		s.flag("route_running", "Whether the route is started, and its source connected.", r.State == "running")
		s.counter("route_messages", "Messages that have entered the route.", r.Messages)
		s.counter("route_failures", "Failures of the route's steps, handled or not. Retries are not counted.", r.Failures)
		s.histogram("route_duration", "How long messages were in the route.", r.Duration)
		s.gauge("route_stuck_messages", "Messages that keep failing and so stop their lane.", stuck[r.ID])
		s.steps(append(r.Rules, route.BranchStatus{Steps: r.Steps}))
	}
	for _, t := range c.engine.Taps() {
		if !t.Live { // each live tap has a new ID, which would make the series grow without limit
			all.with("route", t.Route).with("tap", t.ID).tap(t)
		}
	}
	for _, m := range c.engine.Monitors() {
		if m.Leading {
			all.with("route", m.Route).with("monitor", m.ID).gauge("monitor_delay_seconds", "How long the monitor has lagged behind its sources, or 0 if it is keeping up.", m.DelaySeconds)
		}
	}
	for counter, n := range c.engine.Counters() {
		all.with("route", counter.Route).with("channel", counter.Channel).counter(counter.Name, counter.Help, n)
	}
	for _, ch := range c.channelsNow() {
		all.with("route", ch.Route).with("tap", ch.Tap).with("channel", ch.Channel).channel(ch)
	}
}

func (s series) steps(branches []route.BranchStatus) {
	for _, b := range branches {
		for _, step := range b.Steps {
			own := s.with("step", strconv.Itoa(step.Number)).with("name", step.Name)
			own.counter("step_messages", "Messages that have entered the step.", step.Messages)
			own.counter("step_failures", "Messages that have failed in the step.", step.Failures)
			s.steps(step.Branches)
		}
	}
}

func (s series) tap(t route.TapStatus) {
	s.flag("tap_enabled", "Whether the tap is switched on.", t.Enabled)
	s.counter("tap_seen", "Messages that have reached the tap.", t.Seen)
	for outcome, n := range map[string]int64{"delivered": t.Delivered, "filtered": t.Filtered, "sampled_out": t.SampledOut, "dropped": t.Dropped, "failed": t.Failed} {
		s.with("outcome", outcome).counter("tap_copies", "Messages that have reached the tap, by outcome.", n)
	}
	s.counter("tap_delivered_bytes", "The size of the copies that were delivered.", t.Volume.Bytes)
	s.histogram("tap_latency", "Time from when a message entered the engine until the observer confirmed its copy.", t.Volume.Latency)
	s.gauge("tap_pending", "Copies on their way, in the buffer or the spool.", float64(t.Pending))
	if t.Redaction != "" && !t.Live {
		s.gauge("tap_unknown_fields", "Distinct paths of fields that the tap's redaction does not recognise.", float64(t.Unknown.Count))
	}
	if t.Spool.Name == "" {
		s.gauge("tap_buffer_capacity", "Copies that may wait in memory.", float64(t.Buffer))
	} else {
		s.gauge("tap_spool_waiting", "Copies in the spool, over all instances.", float64(t.Spool.Waiting))
		s.gauge("tap_spool_bytes", "Size of the copies in the spool.", float64(t.Spool.Bytes))
		s.gauge("tap_spool_max_bytes", "Size limit of the spool.", float64(t.Spool.MaxBytes))
		s.gauge("tap_spool_set_aside", "Copies that could not be delivered and are set aside for an operator.", float64(t.Spool.SetAside))
	}
	if kept, err := option.Period(t.Retention); err == nil {
		s.gauge("tap_retention_seconds", "Retention period that the tap declares for its copies.", kept.Seconds())
	}
}

func (s series) channel(c route.ChannelStatus) {
	for group, lag := range c.Lag {
		s.with("group", group).gauge("consumer_lag", "Messages that a group has yet to read, at a route's source or a tap's destination.", float64(lag))
	}
	kept := c.Retention.Seconds()
	if kept < 0 {
		kept = math.Inf(1)
	}
	if kept != 0 {
		s.gauge("channel_retention_seconds", "How long the broker keeps messages in the channel.", kept)
	}
}
