package redact

import (
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/pseudonym"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema"
)

var (
	tagged = &rule{"tagged as personal in its schema", learnValue}
	opaque = &rule{"bytes that cannot be read", learnNothing}
)

// readTyped is like read, for a body or a key that has a schema. Node i of the tree corresponds to v.Traits[i-1].
func (m *message) readTyped(v *route.Typed, isKey bool) (*tree, error) {
	t := m.newTree(v.JSON)
	t.syntax, t.isKey = jsonSyntax{}, isKey
	top, err := t.json.Next(t.text, 0, t.maxDepth)
	if err != nil {
		return nil, err
	}
	t.addJSON(root, top)
	t.close(root)
	t.applyPaths()
	if isKey { // do this before any rule removes a part, which could make two keys equal
		t.values(root, func(i int32) {
			if v.Traits[i-1]&schema.Coded == 0 {
				t.setFate(i, replaced, t.pseudonym(t.value(i)), identifier)
				t.pin(i)
			}
		})
	}
	if m.guided() {
		guideByNames(t)
	}
	for i, trait := range v.Traits {
		t.applyTrait(int32(i)+1, trait)
	}
	if len(m.only) > 0 && !isKey {
		t.applyOnly(root)
	}
	return t, nil
}

// applyTrait corrects the guide's decision about node i with what the schema says about the value.
func (t *tree) applyTrait(i int32, trait schema.Trait) {
	n := &t.nodes[i]
	if trait == 0 || n.kind == literal && trait&schema.Personal == 0 {
		return
	}
	var why *rule
	if n.fate != stays {
		why = t.edits[n.edit].rule
	}
	if why == freeText || why == notKnown && !t.masksUnknown || n.fate == embedding || why == attachment {
		n.fate = stays
	}
	switch {
	case n.settled() || n.class == born:
	case trait&schema.Personal != 0:
		t.takeTagged(i)
	case trait&schema.Binary != 0 && (t.guided() || why != nil):
		t.drop(i, opaque)
	default:
		n.class = fixed
	}
}

func (t *tree) takeTagged(i int32) {
	switch meaning := t.lookUpField(t.name(t.owner(i))).meaning; {
	case t.nodes[i].isValue() && (meaning == anyID || meaning == patientsID):
		t.pseudonymise(i, tagged)
	case meaning == personsName || meaning == anyName || isCapitalised(t.value(i)):
		t.remove(i, personName)
	default:
		t.remove(i, tagged)
	}
}

// revisions is the equivalent of finish for a tree from readTyped. It returns the edits to apply to the typed value.
func (t *tree) revisions() schema.Edits {
	edits := make(schema.Edits, len(t.edits))
	t.changed(func(i int32, n *node, e *edit) {
		change := schema.Edit{Remove: n.fate == removed, Text: e.text}
		if digits, ok := strings.CutPrefix(e.text, pseudonym.Mark); ok {
			change.Hash, _ = strconv.ParseUint(digits, 16, 64) // parsing fails for text that only starts with a pseudonym
		}
		edits[int(i)-1] = change
	})
	return edits
}
