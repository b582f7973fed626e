package yaml

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors/wiretap"
	"github.com/sakia-go/sakia/route"
)

type tapFileKeys struct {
	Source        *yaml.Node `yaml:"source_topic,required" of:"text" doc:"The channel to tap: the name of a Kafka topic, or the URI of any channel that can have several independent subscribers, such as amqp:topic:orders."`
	Observers     *yaml.Node `yaml:"observer_topics,required" of:"[]wireTap" doc:"The observers that receive copies. Each is a topic name on the source's broker, a URI, or a map with uri and any wireTap option. An observer's name is its topic, queue or folder, and is also the default id of its tap."`
	CopyMode      copyMode   `yaml:"copy_mode" doc:"What each observer receives, unless it sets its own copyMode or sample: full, headers-only, payload-only, or sampled-N% for full copies of N percent of the messages. The default is full."`
	Redact        bool       `yaml:"pii_redaction" doc:"Set to enabled to redact copies with the pii profile, for each observer that does not set its own redact. By default copies are not redacted."`
	FireAndForget bool       `yaml:"fire_and_forget" doc:"Makes no difference: the source's producers never wait for a tap, and the delivery of every copy is confirmed."`
	Group         string     `yaml:"consumer_group" doc:"The prefix for the name of each observer's consumer group, queue or subscription, which is PREFIX.OBSERVER. The default is sakia.SOURCE, where SOURCE is the name of the source topic."`
}

type copyMode struct {
	mode   string
	sample percentage
}

func (m *copyMode) UnmarshalText(text []byte) error {
	mode := strings.ToLower(strings.TrimSpace(string(text)))
	if share, ok := strings.CutPrefix(mode, "sampled-"); ok {
		return m.sample.UnmarshalText([]byte(share))
	}
	if !slices.Contains([]wiretap.CopyMode{wiretap.Full, wiretap.HeadersOnly, wiretap.PayloadOnly}, wiretap.CopyMode(mode)) {
		return errors.New("use full, headers-only, payload-only or sampled-1%")
	}
	m.mode = mode
	return nil
}

// tapFile adds a route for each observer of a tap file. Each route has its own subscription to the source and a
// blocking tap, so an observer that is down falls behind but loses nothing.
func (l *loader) tapFile(n *yaml.Node) {
	var keys tapFileKeys
	if l.decode("tap", n, &keys); keys.Source == nil || keys.Observers == nil {
		return
	}
	source, ok := l.channel(endpointKeys{URI: keys.Source}, route.URI{Scheme: "kafka"})
	if !ok {
		return
	}
	observers := l.items(keys.Observers)
	if len(observers) == 0 {
		l.failf(keys.Observers, "tap: there is no observer")
	}
	var names []string
	for _, item := range observers {
		var tap wireTap
		if l.decode("observer", item, &tap); tap.URI == nil || tap.Disabled {
			continue
		}
		observer, ok := l.channel(tap.endpointKeys, source)
		if !ok {
			continue
		}
		if observer.String() == source.String() && slices.Equal(observer.Options, source.Options) {
			l.failf(tap.URI, "tap: this observer is the source itself, so its copies would be copied for ever")
		}
		name := bareName(observer)
		if slices.Contains(names, name) {
			name = cmp.Or(tap.ID, name)
		}
		names = append(names, name)
		keys.supply(&tap, name)
		group := cmp.Or(keys.Group, "sakia."+bareName(source)) + "." + name
		c := dsl.From(source.Encode()).At(l.place(keys.Source)).ID(group).Observer(group).At(l.place(tap.URI))
		l.add(c.WireTap(observer.Encode(), tap.options(l)...).Copy(l.steps(dsl.Steps(), tap.Steps)).End())
	}
}

// supply applies the file's settings and the tap file defaults to an observer, except where the observer has its own.
func (k tapFileKeys) supply(tap *wireTap, name string) {
	tap.ID, tap.Delivery = cmp.Or(tap.ID, name), cmp.Or(tap.Delivery, string(wiretap.Block))
	tap.CopyMode, tap.Sample = cmp.Or(tap.CopyMode, k.CopyMode.mode), cmp.Or(tap.Sample, k.CopyMode.sample)
	if tap.Redact == nil && k.Redact {
		tap.Redact = &yaml.Node{Kind: yaml.ScalarNode, Value: "pii", Line: tap.URI.Line, Column: tap.URI.Column}
	}
}

// channel reads a URI or a bare name. A bare name means the channel of that name with the same scheme and options as
// like. For example, if like is amqp:topic:orders, the name audit means amqp:topic:audit.
func (l *loader) channel(e endpointKeys, like route.URI) (route.URI, bool) {
	if e.Parameters == nil && e.URI.Kind == yaml.ScalarNode {
		if name, err := l.resolve(e.URI.Value); err == nil && !strings.Contains(name, ":") {
			like.Path = strings.TrimSuffix(like.Path, bareName(like)) + strings.TrimSpace(name)
			return like, true
		}
	}
	text, ok := l.uri(e)
	u, _ := route.ParseURI(text)
	return u, ok
}

// bareName returns a channel's name without its scheme and type: orders for amqp:topic:orders. If the URI has no path,
// the name is the first option, which is where visual editors put it.
func bareName(u route.URI) string {
	if u.Path == "" && len(u.Options) > 0 {
		return u.Options[0].Value
	}
	return u.Path[strings.LastIndexByte(u.Path, ':')+1:]
}
