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

// A Vocabulary says what the fields of one kind of document hold, where their names do not. Each entry
// is a field's name, or the end of its path, as in Othr.Id. The longest that fits counts.
type Vocabulary struct {
	Name       string   `yaml:"vocabulary" json:"vocabulary" doc:"Its name, for messages."`
	Roots      []string `yaml:"roots" doc:"The XML elements that start such a document, at any depth."`
	Namespaces []string `yaml:"namespaces" doc:"Parts of that element's namespace. With neither these nor roots, it applies to every JSON, XML and CSV body."`
	Complete   bool     `yaml:"complete" doc:"Whether the fields that it does not list are business values. If not, they are judged by their names."`
	Extensions []string `yaml:"extensions" doc:"Fields whose content is judged by its names all the same."`

	Parties   []string `yaml:"parties" doc:"Groups that describe a person or a company. Its fields show which."`
	PersonIf  []string `yaml:"personIf" doc:"Fields that make their party a person."`
	CompanyIf []string `yaml:"companyIf" doc:"Fields that make their party a company."`

	Names       []string `yaml:"names" doc:"A party's name. It goes if the party is a person, as the next three do."`
	Addresses   []string `yaml:"addresses" doc:"A party's address, or its parts."`
	Identifiers []string `yaml:"identifiers" doc:"A party's IDs, which get pseudonyms."`
	TaxNumbers  []string `yaml:"taxNumbers" doc:"A party's tax numbers, which get pseudonyms."`

	PersonNames []string `yaml:"personNames" doc:"Names that are always a person's."`
	NationalIDs []string `yaml:"nationalIDs" doc:"Numbers that are always a person's."`
	Contacts    []string `yaml:"contacts" doc:"Phone numbers and e-mail addresses."`
	Accounts    []string `yaml:"accounts" doc:"Bank accounts and cards."`
	Births      []string `yaml:"births" doc:"Dates of birth or death."`
	Details     []string `yaml:"details" doc:"Anything else that always goes."`
	Attachments []string `yaml:"attachments" doc:"Files and certificates."`
	FreeText    []string `yaml:"freeText" doc:"Text in sentences."`
	Business    []string `yaml:"business" doc:"Values that stay, apart from what is personal elsewhere in the message."`
	Codes       []string `yaml:"codes" doc:"Values that stay even within something personal, as the country of an address does."`

	StandIns   map[string]string `yaml:"standIns" of:"values" doc:"By field, what replaces a value that must have a shape. A # is a digit and a ? a letter of its HMAC."`
	MaxLengths map[string]int    `yaml:"maxLengths" of:"values" doc:"By field, or * for any other, the length that a changed value must not grow beyond."`
}

const (
	// someSchema stands in a node for a vocabulary that is not known, in XML that names a namespace or a schema.
	someSchema       = math.MaxUint8
	mostVocabularies = 200
)

// A vocabulary is a Vocabulary, ready for use.
type vocabulary struct {
	roots      []string
	namespaces []string
	complete   bool
	entries    map[uint64][]*entry // by the last name of the path, longest path first
	maxLength  int
}

type entry struct {
	field
	parents   []uint64 // from the nearest up
	standIn   string
	maxLength int
}

//go:embed vocabularies/*.json
var vocabularyFiles embed.FS

// builtIn reads the package's own files. They are the JSON form of a user's, so that a program links no YAML for them.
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

// Check returns what is wrong with the vocabulary.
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
		if refuse(length < 1, "the length of %s is %d", path, length); path != "*" {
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

// entry returns that of a path, which it adds if need be.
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

// vocabularyOf returns the one that node i is in, or nil.
func (t *tree) vocabularyOf(i int32) *vocabulary { return t.vocabularyAt(t.nodes[i].vocabulary) }

func (m *message) vocabularyAt(place uint8) *vocabulary {
	if place == 0 || place == someSchema {
		return nil
	}
	return m.vocabularies[place-1]
}

// entryOf returns what a vocabulary has on node i: of each thing, what the longest path that fits has.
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

// fieldOf tells what a member holds.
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
	// A later version of the vocabulary may have a field that is plainly personal.
	if in.complete && (!f.whole() || f.meaning == unknownField || f.meaning > birthField) {
		f = field{meaning: businessField, signs: sureName | wholeName}
	}
	f.mark, f.signs = listed.mark, f.signs|listed.signs
	return f
}

func (v *vocabulary) isForAll() bool { return v.roots == nil && v.namespaces == nil }

// enter changes the setting if element i starts a document of a vocabulary, or one with a schema.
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
