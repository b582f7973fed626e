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
	Source        *yaml.Node `yaml:"source_topic,required" of:"text" doc:"The Kafka topic to tap, or the URI of any channel that can fan out."`
	Observers     *yaml.Node `yaml:"observer_topics,required" of:"[]wireTap" doc:"Each a topic's name, a URI, or a map with uri and any option of wireTap."`
	CopyMode      copyMode   `yaml:"copy_mode" doc:"full, headers-only, payload-only, or sampled-N%."`
	Redact        bool       `yaml:"pii_redaction" doc:"enabled applies the pii profile."`
	FireAndForget bool       `yaml:"fire_and_forget" doc:"Makes no difference: the source's senders never wait, and every copy is confirmed."`
	Group         string     `yaml:"consumer_group" doc:"Prefix of the observers' groups or queues. The default is sakia.SOURCE."`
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

// tapFile makes a route for each observer. Each reads the source under a subscription of its own,
// with a tap that blocks, so an observer that is down only lags.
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

// supply gives an observer the file's settings, where it has none of its own.
func (k tapFileKeys) supply(tap *wireTap, name string) {
	tap.ID, tap.Delivery = cmp.Or(tap.ID, name), cmp.Or(tap.Delivery, string(wiretap.Block))
	tap.CopyMode, tap.Sample = cmp.Or(tap.CopyMode, k.CopyMode.mode), cmp.Or(tap.Sample, k.CopyMode.sample)
	if tap.Redact == nil && k.Redact {
		tap.Redact = &yaml.Node{Kind: yaml.ScalarNode, Value: "pii", Line: tap.URI.Line, Column: tap.URI.Column}
	}
}

// channel reads a URI, or a bare name, which stands for the channel of that name beside like.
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

// bareName returns orders for amqp:topic:orders. Editors give that name as the first parameter.
func bareName(u route.URI) string {
	if u.Path == "" && len(u.Options) > 0 {
		return u.Options[0].Value
	}
	return u.Path[strings.LastIndexByte(u.Path, ':')+1:]
}
