package redact

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

func TestTheWordListsAreKnownPlainAndDistinct(t *testing.T) {
	for _, file := range []string{headLastWords, headFirstWords} {
		lists := map[string]string{}
		for list, word := range words.Lists(file) {
			if _, ok := wordLists[list]; !ok || word != words.Plain(word) || lists[word] != "" && lists[word] != list {
				t.Errorf("%s: %s is in no known list, is not plain, or is in %q too", list, word, lists[word])
			}
			lists[word] = list
		}
	}
}

func TestTheBuiltInVocabulariesHaveNoUnknownKey(t *testing.T) {
	for _, name := range testenv.Must(fs.Glob(vocabularyFiles, "*/*")) {
		decoder := json.NewDecoder(bytes.NewReader(testenv.Must(vocabularyFiles.ReadFile(name))))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&Vocabulary{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
