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
	Changes *yaml.Node `yaml:"changes,required" of:"[]change" doc:"The changes to make, in order. Each change has one of the keys set, add or remove."`
}

type changeKeys struct {
	Set    string     `yaml:"set" doc:"The path of the field or component to set to the value, such as PID-5-1."`
	Add    string     `yaml:"add" doc:"The path of a field to which the value is added as another repeat, or the name of a new segment to add."`
	After  string     `yaml:"after" doc:"The segment after which add inserts a new segment. The default is the last segment of the message."`
	Remove string     `yaml:"remove" doc:"The path of the segment or repeat to remove, or of the field or component to empty."`
	Value  *yaml.Node `yaml:"expression,expression" of:"expression" doc:"The expression that gives the value to set or add. You can also write a language key, such as simple or expr, directly in the change."`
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
	Steps *yaml.Node `yaml:"steps" of:"steps" doc:"The steps that process each message. A message that fails permanently in these steps is rejected in the acknowledgement."`
	X12   string     `yaml:"x12" enum:"997,999" doc:"The transaction set that acknowledges X12. By default, a group that follows an implementation guide of version 5010 or later gets a 999, and any other group gets a 997."`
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
	Validate bool `yaml:"validate" default:"true" doc:"Check that the MSH segment has a message type, and that the counts in a batch are correct."`
}

func (k *hl7Keys) format(*loader) (format.Format, error) {
	return format.HL7{Lenient: !k.Validate}, nil
}

type interchangeKeys struct {
	described
	Validate bool   `yaml:"validate" default:"true" doc:"When unmarshalling, check every count and control number in the interchange."`
	Sender   string `yaml:"sender" doc:"The sender's ID, with an optional qualifier after a colon, as a Simple template. If it is set, marshal writes a new envelope."`
	Receiver string `yaml:"receiver" doc:"The receiver's ID in a new envelope, with an optional qualifier after a colon, as a Simple template."`
	Control  string `yaml:"controlNumber" doc:"The control number of a new envelope, as a Simple template. By default the number is derived from the clock."`
	Test     bool   `yaml:"test" doc:"Mark a new envelope as a test interchange."`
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
	Syntax string `yaml:"syntax" doc:"The syntax level and version of a new envelope. The default is the value in the old envelope, or UNOC:3 if there is none."`
}

func (k *edifactKeys) format(*loader) (format.Format, error) {
	i, err := k.interchange(k.Syntax, "")
	return format.EDIFACT{Interchange: i}, err
}

type x12Keys struct {
	interchangeKeys
	Version   string `yaml:"version" doc:"The version (GS-8) of a new envelope, such as 004010. The default is the value in the old envelope, or ST-3 if there is none."`
	GroupType string `yaml:"groupType" doc:"The functional group type (GS-1) of a new envelope, such as IN. The default is the value in the old envelope, or is derived from the type of the messages."`
}

func (k *x12Keys) format(*loader) (format.Format, error) {
	i, err := k.interchange(k.Version, k.GroupType)
	return format.X12{Interchange: i}, err
}
