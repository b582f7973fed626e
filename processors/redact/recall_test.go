//go:build long

package redact

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact/internal/words"
)

// meddocanKinds groups the labels that redaction looks for. It leaves event dates, sex, country and hospitals on purpose.
var meddocanKinds = map[string]string{
	"NOMBRE_SUJETO_ASISTENCIA": "names", "NOMBRE_PERSONAL_SANITARIO": "names", "CALLE": "streets", "TERRITORIO": "towns and postcodes",
	"ID_SUJETO_ASISTENCIA": "numbers", "ID_ASEGURAMIENTO": "numbers", "ID_CONTACTO_ASISTENCIAL": "numbers", "ID_TITULACION_PERSONAL_SANITARIO": "numbers",
	"CORREO_ELECTRONICO": "contacts", "NUMERO_TELEFONO": "contacts", "NUMERO_FAX": "contacts",
}

// TestRecallOnMEDDOCAN measures the search of free text on a public set of Spanish clinical cases. An
// item counts as found only if every word of it is taken out.
func TestRecallOnMEDDOCAN(t *testing.T) {
	files := testenv.Must(filepath.Glob(filepath.Join(os.Getenv("MEDDOCAN"), "*.txt")))
	if len(files) == 0 {
		t.Skip("set MEDDOCAN to corpus/test/brat in a clone of github.com/PlanTL-GOB-ES/SPACCC_MEDDOCAN")
	}
	r := PII([]byte("a key for the tests alone"))
	all, found, plain, lost := map[string]int{}, map[string]int{}, 0, 0
	for _, file := range files {
		text := string(testenv.Must(os.ReadFile(file)))
		m := r.newMessage(t.Context(), 0, listNothing)
		gone, labelled := make([]bool, len(text)), make([]bool, len(text))
		for _, f := range m.findAll(text, sentences) {
			copy(gone[f.start:f.end], slices.Repeat([]bool{true}, f.end-f.start))
		}
		m.release()
		var offsets []int // the labels count characters
		for at := range text + " " {
			offsets = append(offsets, at)
		}
		for line := range strings.Lines(string(testenv.Must(os.ReadFile(strings.TrimSuffix(file, "txt") + "ann")))) {
			var id, label string
			var start, end int
			testenv.Must(fmt.Sscan(line, &id, &label, &start, &end))
			start, end = offsets[start], offsets[end]
			copy(labelled[start:end], slices.Repeat([]bool{true}, end-start))
			kind := meddocanKinds[label]
			if label == "FECHAS" && strings.Contains(strings.ToLower(text[max(0, start-16):start]), "nacimiento") {
				kind = "dates of birth"
			} else if kind == "" {
				continue
			}
			all[kind]++
			if !slices.ContainsFunc(words.Append(nil, text[start:end]), func(w words.Word) bool { return !gone[start+w.Start] }) {
				found[kind]++
			} else if os.Getenv("SHOW") != "" {
				fmt.Printf("MISS %s %q[%s]%q\n", kind, text[max(0, start-25):start], text[start:end], text[end:min(len(text), end+15)])
			}
		}
		for _, w := range words.Append(nil, text) {
			if !labelled[w.Start] {
				if plain++; gone[w.Start] {
					lost++
					if os.Getenv("SHOW") != "" {
						fmt.Printf("LOST %q[%s]%q\n", text[max(0, w.Start-25):w.Start], text[w.Start:w.End], text[w.End:min(len(text), w.End+15)])
					}
				}
			}
		}
	}
	total, totalFound := 0, 0
	for _, kind := range slices.Sorted(maps.Keys(all)) {
		total, totalFound = total+all[kind], totalFound+found[kind]
		t.Logf("%s: %.1f%% of %d", kind, 100*float64(found[kind])/float64(all[kind]), all[kind])
	}
	t.Logf("all: %.1f%% of %d; %.2f%% of the %d words with no label are lost", 100*float64(totalFound)/float64(total), total, 100*float64(lost)/float64(plain), plain)
	if totalFound*100 < total*90 || lost*200 > plain {
		t.Error("it finds less than 90%, or loses more than 0.5% of the other words")
	}
}
