package format_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl/lang"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
)

// viaJQ takes XML to JSON, through a program, and back.
func viaJQ(t *testing.T, xml, program string) (string, error) {
	ex := route.NewExchange([]byte(xml))
	testenv.Check(t, format.XMLDocument{}.Unmarshal(t.Context(), ex))
	testenv.Check(t, processors.SetBody(testenv.Must(lang.JQ(program))).Process(t.Context(), ex))
	err := format.XMLDocument{}.Marshal(t.Context(), ex)
	return ex.Text(), err
}

func TestXMLKeepsItsCanonicalFormThroughJSON(t *testing.T) {
	canonical := func(xml string) string {
		cmd := exec.Command(testenv.Tool(t, "xmllint"), "--nonet", "--c14n", "-")
		cmd.Stdin = strings.NewReader(xml)
		return string(testenv.Must(cmd.Output()))
	}
	documents := []string{
		"<?xml version='1.0' encoding='ISO-8859-1'?><?style href='a'?><!--first--><z:r xmlns:z='urn:z' xmlns='urn:d' z:b='1' a='&quot;&#10;'>\n <y/><x>\xf1</x>\n <y k='v'>&lt;&#13;</y><y> </y></z:r><!--last-->",
		"<p xml:space='preserve'>one <b>two</b> <i xmlns=''/>three<![CDATA[<&>]]><!--c-->four<?pi?></p>", "<a k='line\nend &#38;'> </a>", "<a><b/></a>", "<!DOCTYPE a [<!ATTLIST a k CDATA 'default'>]><a/>",
	}
	// $TEST_XML_FILES is a pattern for more.
	for _, file := range testenv.Must(filepath.Glob(os.Getenv("TEST_XML_FILES"))) {
		documents = append(documents, string(testenv.Must(os.ReadFile(file))))
	}
	for _, xml := range documents {
		if got, err := viaJQ(t, xml, "walk(.)"); err != nil || canonical(got) != canonical(xml) { // walk sorts every object's members
			t.Errorf("%v\n got %.300s\nwant %.300s", err, got, xml)
		}
	}
}

func TestJSONThatHasBeenChangedIsWrittenInOrderOrRefused(t *testing.T) {
	for program, want := range map[string]string{
		`.r.b += ["3"] | .r["@k"] = 1 | del(.r.c) | .r.d = {"@u": "EUR", "#text": 2.5}`: `<r k="1"><b>1</b><b>2</b><b>3</b><a/><d u="EUR">2.5</d></r>`,
		`.r["x:y"] = 1`: "a prefix has no namespace", `.r["a b"] = 1`: "a name that XML cannot have", `.s = 1`: "one root element",
		`.r["#comment"] = "--><x/>"`: "would end it", `.r["@k"] = {}`: "allows only text", `.r.a = "\u0001"`: "control character",
	} {
		if got, err := viaJQ(t, "<r><b>1</b><c/><b>2</b><a/></r>", program); err == nil && !strings.HasSuffix(got, want) || err != nil && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %s, %v", program, got, err)
		}
	}
}
