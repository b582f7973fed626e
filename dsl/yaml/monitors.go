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
	Time  *yaml.Node    `yaml:"time" of:"expression" doc:"When a message happened. The default is when it was tapped, else its Kafka timestamp, else now."`
	Grace time.Duration `yaml:"grace" doc:"How long after that it may still be on its way to the source. The default is 10s."`
}

func (k monitorKeys) named(l *loader, name string) monitor.Common {
	return monitor.Common{Name: name, Time: l.optional(k.Time), Grace: k.Grace}
}

type alertKeys struct {
	stepKeys
	monitorKeys
	Steps *yaml.Node `yaml:"steps,required" of:"steps" doc:"What the alerts go through."`
}

func (k alertKeys) add(l *loader, c *dsl.Chain, m monitor.Monitor) {
	c.Monitor(m, l.steps(dsl.Steps().At(l.place(k.node)), k.Steps))
}

type deadline struct {
	alertKeys
	Key      *yaml.Node    `yaml:"key,required" of:"expression" doc:"What the two messages have in common."`
	Start    *yaml.Node    `yaml:"start,required" of:"expression" doc:"The condition of the message that starts the time."`
	End      *yaml.Node    `yaml:"end,required" of:"expression" doc:"That of the one that must follow."`
	Within   time.Duration `yaml:"within,required" doc:"How soon it must."`
	Remember time.Duration `yaml:"remember" doc:"How long past its deadline a key is kept. The default is 6h."`
}

func (s *deadline) addTo(l *loader, c *dsl.Chain) {
	s.add(l, c, monitor.Deadline{
		Common: s.named(l, s.ID), Key: l.expression(s.Key), Start: l.expression(s.Start), End: l.expression(s.End), Within: s.Within, Remember: s.Remember,
	})
}

type anomaly struct {
	alertKeys
	By      *yaml.Node    `yaml:"by" of:"expression" doc:"Gives each of its values figures of its own."`
	Window  time.Duration `yaml:"window" doc:"What is counted at a time. The default is 1h."`
	Share   *yaml.Node    `yaml:"share" of:"expression" doc:"Watch the share of the messages that match this."`
	Sender  *yaml.Node    `yaml:"sender" of:"expression" doc:"Watch this for a value that has not been seen before."`
	Backlog int           `yaml:"backlog" min:"1" doc:"Watch for a consumer's lag that is above this and keeps growing."`
}

func (s *anomaly) addTo(l *loader, c *dsl.Chain) {
	s.add(l, c, monitor.Anomaly{
		Common: s.named(l, s.ID), By: l.optional(s.By), Window: s.Window, Share: l.optional(s.Share), Sender: l.optional(s.Sender), Backlog: s.Backlog,
	})
}

type summaryKeys struct {
	monitorKeys
	Window      time.Duration `yaml:"window" doc:"What is summed up at a time. The default is 1m."`
	By          *yaml.Node    `yaml:"by" of:"expression" doc:"Gives each of its values a summary of its own."`
	Value       *yaml.Node    `yaml:"value" of:"expression" doc:"The number to give the sum and the percentiles of."`
	Percentiles []string      `yaml:"percentiles" doc:"The default is 50, 95 and 99."`
}

func (l *loader) summary(n *yaml.Node) monitor.Summary {
	var k summaryKeys
	if n != nil {
		l.decode("summary", n, &k)
	}
	s := monitor.Summary{Common: k.named(l, ""), Window: k.Window, By: l.optional(k.By), Value: l.optional(k.Value)}
	for _, text := range k.Percentiles {
		p, _ := strconv.ParseFloat(text, 64) // the summary refuses a 0
		s.Percentiles = append(s.Percentiles, p)
	}
	return s
}

type encryptStep struct {
	stepKeys
	To []string `yaml:"to,short required" doc:"The public keys of age that may open it."`
}

func (s *encryptStep) addTo(_ *loader, c *dsl.Chain) { c.Process(encrypt.To(s.To...)) }
