package redact_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
)

func TestOtherParsersReadTheOutput(t *testing.T) {
	python := testenv.Python(t)
	testenv.Tool(t, "xmllint")
	var files []string
	for _, s := range samples {
		if !slices.Contains([]redact.Format{"fhir", "hl7v2", "edifact", "xml", "ccda", "ubl", "cii"}, s.format) {
			continue
		}
		for _, dates := range []redact.Dates{"", redact.DatesYear, redact.DatesShift} {
			path := filepath.Join(t.TempDir(), fmt.Sprint(s.name, "-", dates))
			result := apply(t, redact.New(redact.Policy{Profile: s.profile, Dates: dates}, key), s.body())
			testenv.Check(t, os.WriteFile(path, result.Body(), 0o600))
			files = append(files, string(s.format)+"="+path)
		}
	}
	verdicts := strings.Split(testenv.Run(t, ".", nil, append([]string{python, "testdata/parses.py"}, files...)...), "\n")
	for i, file := range files {
		if verdicts[i] != "ok" {
			t.Errorf("%s: %s", filepath.Base(file), verdicts[i])
		}
	}
}
