package yaml

import (
	"errors"

	yaml "go.yaml.in/yaml/v3"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
)

type edit struct {
	stepKeys
	Changes *yaml.Node `yaml:"changes,required" of:"[]change" doc:"What to do, in order. Each has set, add or remove."`
}

type changeKeys struct {
	Set    string     `yaml:"set" doc:"The field or component that gets the value, such as PID-5-1."`
	Add    string     `yaml:"add" doc:"The field that gets the value as one more repeat, or the name of a new segment."`
	After  string     `yaml:"after" doc:"The segment that a new one follows. The default is the message's last."`
	Remove string     `yaml:"remove" doc:"The segment, field, repeat or component to take out."`
	Value  *yaml.Node `yaml:"expression,expression" of:"expression" doc:"The value. A language's name may stand in its place."`
}

func (s *edit) addTo(l *loader, c *dsl.Chain) {
	var changes []processors.Change
	for _, item := range l.items(s.Changes) {
		var k changeKeys
		if !l.decode("edit", item, &k) {
			continue
		}
		if change := (processors.Change{Set: k.Set, Add: k.Add, After: k.After, Remove: k.Remove, Value: l.optional(k.Value)}); !l.fail(item, change.Check()) {
			changes = append(changes, change)
		}
	}
	c.Edit(changes...)
}

type acknowledge struct {
	stepKeys
	Steps *yaml.Node `yaml:"steps" of:"steps" doc:"What each message goes through. One that they fail for good is rejected."`
	X12   string     `yaml:"x12" enum:"997,999" doc:"The answer to X12. By default a group that follows a guide of version 5010 or later gets a 999."`
}

func (s *acknowledge) addTo(l *loader, c *dsl.Chain) {
	c.AcknowledgeWith(s.X12, l.steps(dsl.Steps().At(l.place(s.node)), s.Steps))
}

type messages struct{ languageKeys }

func (*messages) compile(_ *loader, source string) (route.Expression, error) {
	if source != "" {
		return nil, errors.New("messages takes no expression; write messages: {}")
	}
	return lang.Messages(), nil
}

type hl7Keys struct {
	described
	Validate bool `yaml:"validate" default:"true" doc:"Check that MSH has a message type, and the counts of a batch."`
}

func (k *hl7Keys) format(*loader) (format.Format, error) {
	return format.HL7{Lenient: !k.Validate}, nil
}

type interchangeKeys struct {
	described
	Validate bool   `yaml:"validate" default:"true" doc:"Have unmarshal check every count and control number."`
	Sender   string `yaml:"sender" doc:"Have marshal write a new envelope from this ID, with any qualifier after a colon. It is a Simple template."`
	Receiver string `yaml:"receiver" doc:"The other party, likewise."`
	Control  string `yaml:"controlNumber" doc:"A Simple template for the envelope's number. The default comes from the clock."`
	Test     bool   `yaml:"test" doc:"Mark the new interchange as a test."`
}

func (k *interchangeKeys) interchange(version, groupType string) (format.Interchange, error) {
	var errs []error
	template := func(source string) route.Expression {
		if source == "" {
			return nil
		}
		t, err := lang.Simple(source)
		errs = append(errs, err)
		return t
	}
	i := format.Interchange{
		Lenient: !k.Validate, Sender: template(k.Sender), Receiver: template(k.Receiver), ControlNumber: template(k.Control), Version: version, GroupType: groupType, Test: k.Test,
	}
	return i, errors.Join(errs...)
}

type edifactKeys struct {
	interchangeKeys
	Syntax string `yaml:"syntax" doc:"The new envelope's syntax level and version. The default is the old envelope's, or else UNOC:3."`
}

func (k *edifactKeys) format(*loader) (format.Format, error) {
	i, err := k.interchange(k.Syntax, "")
	return format.EDIFACT{Interchange: i}, err
}

type x12Keys struct {
	interchangeKeys
	Version   string `yaml:"version" doc:"The new envelope's GS-8, such as 004010. The default is the old envelope's, or ST-3."`
	GroupType string `yaml:"groupType" doc:"Its GS-1, such as IN. The default is the old envelope's, or follows from the messages' type."`
}

func (k *x12Keys) format(*loader) (format.Format, error) {
	i, err := k.interchange(k.Version, k.GroupType)
	return format.X12{Interchange: i}, err
}
