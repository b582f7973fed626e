package yaml

import (
	"strconv"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/processors/encrypt"
	"github.com/sakia-go/sakia/processors/monitor"
)

type monitorKeys struct {
	Time  *yaml.Node    `yaml:"time" of:"expression" doc:"An expression that gives a message's event time, as RFC 3339 text, Unix milliseconds or the result of expr's date function. The default is the first available of: the time it was tapped, its Kafka timestamp, and the current time."`
	Grace time.Duration `yaml:"grace" doc:"How long after its event time a message may still arrive at the source. The default is 10s."`
}

func (k monitorKeys) named(l *loader, name string) monitor.Common {
	return monitor.Common{Name: name, Time: l.optional(k.Time), Grace: k.Grace}
}

type alertKeys struct {
	stepKeys
	monitorKeys
	Steps *yaml.Node `yaml:"steps,required" of:"steps" doc:"The steps that process each alert."`
}

func (k alertKeys) add(l *loader, c *dsl.Chain, m monitor.Monitor) {
	c.Monitor(m, l.steps(dsl.Steps().At(l.place(k.node)), k.Steps))
}

type deadline struct {
	alertKeys
	Key      *yaml.Node    `yaml:"key,required" of:"expression" doc:"An expression that gives the value that a start message and its end message share, such as an order ID."`
	Start    *yaml.Node    `yaml:"start,required" of:"expression" doc:"The condition that identifies a start message, which starts the timer for its key."`
	End      *yaml.Node    `yaml:"end,required" of:"expression" doc:"The condition that identifies an end message, which must follow the start message with the same key."`
	Within   time.Duration `yaml:"within,required" doc:"How soon after the start message the end message must follow."`
	Remember time.Duration `yaml:"remember" doc:"How long a key is remembered after its deadline, to match a late start message and to ignore duplicates. The default is 6h."`
}

func (s *deadline) addTo(l *loader, c *dsl.Chain) {
	s.add(l, c, monitor.Deadline{
		Common: s.named(l, s.ID), Key: l.expression(s.Key), Start: l.expression(s.Start), End: l.expression(s.End), Within: s.Within, Remember: s.Remember,
	})
}

type anomaly struct {
	alertKeys
	By      *yaml.Node    `yaml:"by" of:"expression" doc:"An expression that groups the messages. Each distinct value is monitored separately."`
	Window  time.Duration `yaml:"window" doc:"The length of the time window in which messages are counted. The default is 1h."`
	Share   *yaml.Node    `yaml:"share" of:"expression" doc:"A condition. The monitor watches the proportion of messages that match it."`
	Sender  *yaml.Node    `yaml:"sender" of:"expression" doc:"An expression that identifies a message's sender. The monitor raises an alert for a value that it has not seen before."`
	Backlog int           `yaml:"backlog" min:"1" doc:"Raise an alert when a consumer's lag is at least this number of messages and keeps growing."`
}

func (s *anomaly) addTo(l *loader, c *dsl.Chain) {
	s.add(l, c, monitor.Anomaly{
		Common: s.named(l, s.ID), By: l.optional(s.By), Window: s.Window, Share: l.optional(s.Share), Sender: l.optional(s.Sender), Backlog: s.Backlog,
	})
}

type summaryKeys struct {
	monitorKeys
	Window      time.Duration `yaml:"window" doc:"The length of the time window that each summary covers. The default is 1m."`
	By          *yaml.Node    `yaml:"by" of:"expression" doc:"An expression that groups the messages. Each distinct value gets a separate summary."`
	Value       *yaml.Node    `yaml:"value" of:"expression" doc:"An expression that gives a number for each message. The summary reports the sum and the percentiles of these numbers."`
	Percentiles []string      `yaml:"percentiles" doc:"The percentiles of value to report. The default is 50, 95 and 99."`
}

func (l *loader) summary(n *yaml.Node) monitor.Summary {
	var k summaryKeys
	if n != nil {
		l.decode("summary", n, &k)
	}
	s := monitor.Summary{Common: k.named(l, ""), Window: k.Window, By: l.optional(k.By), Value: l.optional(k.Value)}
	for _, text := range k.Percentiles {
		p, _ := strconv.ParseFloat(text, 64) // invalid text gives 0, which the summary rejects
		s.Percentiles = append(s.Percentiles, p)
	}
	return s
}

type encryptStep struct {
	stepKeys
	To []string `yaml:"to,short required" doc:"The age public keys of the recipients who can decrypt the message."`
}

func (s *encryptStep) addTo(_ *loader, c *dsl.Chain) { c.Process(encrypt.To(s.To...)) }
