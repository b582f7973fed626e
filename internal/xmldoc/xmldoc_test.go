package xmldoc

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sakia-go/sakia/internal/testenv"
)

func TestNestingPastTheLimitIsRefusedBeforeATreeIsBuilt(t *testing.T) {
	deep := strings.Repeat("<a>", 100_000) + strings.Repeat("</a>", 100_000)
	var err error
	if allocations := testing.AllocsPerRun(1, func() { _, err = Parse(deep, 256) }); allocations > 20 || !strings.Contains(fmt.Sprint(err), "limit of 256 levels") {
		t.Errorf("after %.0f allocations the error is %v", allocations, err)
	}
}

func TestOnlyElementsCountAsNesting(t *testing.T) {
	const flat = `<?xml version="1.0"?><!DOCTYPE a [<!-- it's --><!ELEMENT a ANY>]><a x="/>" y='>'><!-- <c><c> --><?pi <c> ?><b/><b z="1" /><b><![CDATA[<c><c>]]></b><b>%s</b></a>`
	wide := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for inner, fits := range map[string]bool{"text": true, "<c>text</c>": false} {
		text := fmt.Sprintf(flat, inner)
		for _, text := range []string{text, testenv.Must(wide.String(text))} {
			if _, err := Parse(text, 2); (err == nil) != fits || !fits && !strings.Contains(err.Error(), "nested deeper") {
				t.Errorf("with %s in it: %v", inner, err)
			}
		}
	}
}
