package xmldoc

import (
	"fmt"
	"strings"
	"testing"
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
	for inner, fits := range map[string]bool{"text": true, "<c>text</c>": false} {
		if _, err := Parse(fmt.Sprintf(flat, inner), 2); (err == nil) != fits || !fits && !strings.Contains(err.Error(), "nested deeper") {
			t.Errorf("with %s in it: %v", inner, err)
		}
	}
}
