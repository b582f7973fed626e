package redact

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// A Vocabulary describes the fields of one kind of document, for documents whose field names do not reveal their
// content. Each entry is a field's name or the end of its path, as in Othr.Id. If several entries match a field, the
// longest wins.
type Vocabulary struct {
	Name       string   `yaml:"vocabulary" json:"vocabulary" doc:"The vocabulary's name, used in error messages."`
	Roots      []string `yaml:"roots" doc:"Names of the XML elements that start a document of this kind, at any depth."`
	Namespaces []string `yaml:"namespaces" doc:"Substrings of the XML namespace that identifies a document of this kind. A vocabulary with neither namespaces nor roots applies to every JSON, XML and CSV body."`
	Complete   bool     `yaml:"complete" doc:"Treat unlisted fields as business values, unless their names are clearly personal. By default unlisted fields are classified by their names. Needs roots or namespaces."`
	Extensions []string `yaml:"extensions" doc:"Fields whose content is classified by field names even if the vocabulary is complete."`

	Parties   []string `yaml:"parties" doc:"Groups of fields that describe a party, which is a person or a company. The fields in the group show which of the two it is."`
	PersonIf  []string `yaml:"personIf" doc:"Fields whose presence shows that the enclosing party is a person."`
	CompanyIf []string `yaml:"companyIf" doc:"Fields whose presence shows that the enclosing party is a company."`

	Names       []string `yaml:"names" doc:"Fields that contain a party's name. They are removed if the party is a person."`
	Addresses   []string `yaml:"addresses" doc:"Fields that contain a party's address or a part of it. They are removed if the party is a person."`
	Identifiers []string `yaml:"identifiers" doc:"Fields that contain a party's ID. They get pseudonyms if the party is a person."`
	TaxNumbers  []string `yaml:"taxNumbers" doc:"Fields that contain a party's tax number. They get pseudonyms if the party is a person."`

	PersonNames []string `yaml:"personNames" doc:"Fields that always contain a person's name. They are removed."`
	NationalIDs []string `yaml:"nationalIDs" doc:"Fields that always contain a person's national ID or similar number. They get pseudonyms."`
	Contacts    []string `yaml:"contacts" doc:"Fields that contain phone numbers or e-mail addresses. They are removed."`
	Accounts    []string `yaml:"accounts" doc:"Fields that contain bank account or card numbers. They get pseudonyms."`
	Births      []string `yaml:"births" doc:"Fields that contain dates of birth or death. They are removed, unless the policy sets dates."`
	Details     []string `yaml:"details" doc:"Fields that contain any other personal data. They are always removed."`
	Attachments []string `yaml:"attachments" doc:"Fields that contain embedded files or certificates. They are removed."`
	FreeText    []string `yaml:"freeText" doc:"Fields that contain free text. The policy's freeText option decides whether they are dropped or scrubbed."`
	Business    []string `yaml:"business" doc:"Fields that are not personal. They are kept, but personal data that is detected in them or found elsewhere in the message is still scrubbed."`
	Codes       []string `yaml:"codes" doc:"Fields that are kept even inside a personal group, such as the country of an address."`

	StandIns   map[string]string `yaml:"standIns" of:"values" doc:"A map from a field to the template of its replacement, for values that must keep a certain shape. Each # becomes a digit and each ? a letter, derived from the HMAC of the original value."`
	MaxLengths map[string]int    `yaml:"maxLengths" of:"values" doc:"A map from a field to the maximum length that a redacted value may grow to. The key * applies to all other fields."`
}

const (
	// someSchema is the value of node.vocabulary in XML that declares a namespace or a schema but matches no
	// vocabulary.
	someSchema       = math.MaxUint8
	mostVocabularies = 200
)

// A vocabulary is a compiled [Vocabulary].
type vocabulary struct {
	roots      []string
	namespaces []string
	complete   bool
	entries    map[uint64][]*entry // keyed by the hash of the path's last name, longest path first
	maxLength  int
}

type entry struct {
	field
	parents   []uint64 // hashes of the ancestors' names, nearest first
	standIn   string
	maxLength int
}

//go:embed vocabularies/*.json
var vocabularyFiles embed.FS

// builtIn returns the embedded vocabularies. They are stored as JSON, so that a program need not link a YAML parser to
// read them.
var builtIn = sync.OnceValue(func() (all []*vocabulary) {
	names, _ := fs.Glob(vocabularyFiles, "*/*")
	for _, name := range names {
		var v Vocabulary
		data, err := vocabularyFiles.ReadFile(name)
		unreadable := errors.Join(err, json.Unmarshal(data, &v))
		compiled, err := v.compile()
		if err = errors.Join(unreadable, err); err != nil {
			panic(fmt.Sprintf("%s: %v", name, err))
		}
		all = append(all, compiled)
	}
	return all
})

// Check returns an error if the vocabulary is invalid.
func (v Vocabulary) Check() error {
	_, err := v.compile()
	return err
}

func (v Vocabulary) compile() (*vocabulary, error) {
	c := &vocabulary{roots: v.Roots, namespaces: v.Namespaces, complete: v.Complete, entries: map[uint64][]*entry{}, maxLength: v.MaxLengths["*"]}
	var errs []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fmt.Errorf("redact: vocabulary %s: %s", v.Name, fmt.Sprintf(format, args...)))
		}
	}
	at := func(path string) *entry {
		refuse(slices.Contains(strings.Split(path, "."), "") || strings.ContainsAny(path, "*[]/:"), "%q: use a field's name, or names with dots between them, with no prefix or wildcard", path)
		return c.entry(path)
	}
	for m, paths := range [...][]string{
		partyField: v.Parties, anyName: v.Names, streetField: v.Addresses, anyID: v.Identifiers, taxNumber: v.TaxNumbers,
		personsName: v.PersonNames, nationalID: v.NationalIDs, contactField: v.Contacts, accountField: v.Accounts, birthField: v.Births,
		secretField: v.Details, attachmentField: v.Attachments, proseField: v.FreeText, businessField: v.Business, codeField: v.Codes,
	} {
		for _, path := range paths {
			e := at(path)
			refuse(e.meaning != unknownField, "%s is listed twice", path)
			if e.field = (field{meaning: meaning(m), signs: sureName | wholeName | exactName}); e.meaning == partyField {
				e.party = buyer
			}
		}
	}
	for mark, paths := range [...][]string{person: v.PersonIf, company: v.CompanyIf} {
		for _, path := range paths {
			at(path).mark = party(mark)
		}
	}
	for _, path := range v.Extensions {
		at(path).signs |= extensionName
	}
	for path, standIn := range v.StandIns {
		refuse(standIn == "" || strings.Count(standIn, "#")+strings.Count(standIn, "?") > mostDerived, "the stand-in of %s is empty, or has more than %d of # and ?", path, mostDerived)
		at(path).standIn = standIn
	}
	for path, length := range v.MaxLengths {
		if refuse(length < 1, "maxLengths: the length of %s is %d; use 1 or more", path, length); path != "*" {
			at(path).maxLength = length
		}
	}
	if v.Name == "" {
		errs = append(errs, errors.New("redact: a vocabulary has no name; in a file, give it as vocabulary: NAME"))
	}
	refuse(slices.Contains(v.Namespaces, ""), "a namespace is empty")
	refuse(v.Complete && v.Roots == nil && v.Namespaces == nil, "complete would pass the unknown fields of every document; give roots or namespaces, or list the business fields")
	return c, errors.Join(errs...)
}

// entry returns the entry for a path, and adds it if it does not exist.
func (v *vocabulary) entry(path string) *entry {
	var hashes []uint64
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		hashes = append(hashes, words.Hash(name))
	}
	list := v.entries[hashes[0]]
	if i := slices.IndexFunc(list, func(e *entry) bool { return slices.Equal(e.parents, hashes[1:]) }); i >= 0 {
		return list[i]
	}
	e := &entry{parents: hashes[1:]}
	v.entries[hashes[0]] = append(list, e)
	slices.SortStableFunc(v.entries[hashes[0]], func(a, b *entry) int { return len(b.parents) - len(a.parents) })
	return e
}

// vocabularyOf returns the vocabulary that applies to node i, or nil.
func (t *tree) vocabularyOf(i int32) *vocabulary { return t.vocabularyAt(t.nodes[i].vocabulary) }

func (m *message) vocabularyAt(place uint8) *vocabulary {
	if place == 0 || place == someSchema {
		return nil
	}
	return m.vocabularies[place-1]
}

// entryOf merges the entries of v that match node i. Each property comes from the longest matching path that sets it.
func (t *tree) entryOf(i int32, v *vocabulary) (all entry) {
	i = t.owner(i)
	for _, e := range slices.Backward(v.entries[words.Hash(t.name(i))]) {
		at, fits := i, true
		for k := 0; k < len(e.parents) && fits; k++ {
			fits = at > root
			if fits {
				at = t.owner(t.nodes[at].parent)
				fits = words.Hash(t.name(at)) == e.parents[k]
			}
		}
		if !fits {
			continue
		}
		mark, extension := max(all.mark, e.mark), (all.signs|e.signs)&extensionName
		if e.meaning != unknownField {
			all.field = e.field
		}
		all.mark, all.signs = mark, all.signs|extension
		all.standIn, all.maxLength = cmp.Or(e.standIn, all.standIn), cmp.Or(e.maxLength, all.maxLength)
	}
	return all
}

// fieldOf interprets a member by the vocabulary in effect, or by the member's name if no vocabulary lists it.
func (t *tree) fieldOf(member int32, in setting) field {
	name := t.name(member)
	if name == "" {
		return field{}
	}
	v := t.vocabularyAt(in.vocabulary)
	if v == nil {
		return t.lookUpField(name)
	}
	listed := t.entryOf(member, v).field
	if listed.meaning != unknownField {
		return listed
	}
	f := t.lookUpField(name)
	// Even in a complete vocabulary, trust a name that is clearly personal. A later version of the standard may have
	// added the field.
	if in.complete && (!f.whole() || f.meaning == unknownField || f.meaning > birthField) {
		f = field{meaning: businessField, signs: sureName | wholeName}
	}
	f.mark, f.signs = listed.mark, f.signs|listed.signs
	return f
}

func (v *vocabulary) isForAll() bool { return v.roots == nil && v.namespaces == nil }

// enter returns a new setting if element i starts a document that has a vocabulary or declares a schema.
func (t *tree) enter(i int32, declares bool, f field, in setting) (field, setting) {
	name := t.name(i)
	for k, v := range t.vocabularies {
		if v.roots == nil && (!declares || v.namespaces == nil) || v.roots != nil && !slices.Contains(v.roots, name) {
			continue
		}
		namespace := t.namespace(i)
		if v.namespaces == nil || slices.ContainsFunc(v.namespaces, func(part string) bool { return strings.Contains(namespace, part) }) {
			if place := uint8(k + 1); place != in.vocabulary {
				return field{}, setting{vocabulary: place, complete: v.complete}
			}
			return f, in
		}
	}
	if declares && in.vocabulary == 0 {
		in.vocabulary = someSchema
	}
	return f, in
}
