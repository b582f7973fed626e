package textio_test

import (
	"io"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/textio"
)

func TestBytesBecomeTextByWhatIsDeclared(t *testing.T) {
	const msh = "MSH|^~\\&|||||||ADT^A01|1|P|2.5||||||"
	for name, tt := range map[string]struct {
		data  string
		given textio.Charset
		want  string
	}{
		"an option":                  {"\xa3\xf3d\xbc", "latin2", "Łódź"},
		"Java's name":                {"\xa3\xf3d\x9f", "Cp1250", "Łódź"},
		"UTF8 without its dash":      {"Łódź", "UTF8", "Łódź"},
		"a mark before an option":    {"\ufeffŁódź", "ISO-8859-1", "Łódź"},
		"UTF-16 by its mark":         {"\xfe\xff\x01\x41", "", "Ł"},
		"UTF-16 without a mark":      {"a\x00b\x00\x41\x01", "", "abŁ"},
		"Latin-1 as it is sent":      {"\x80 5", "ISO-8859-1", "€ 5"},
		"Latin-1 that is like UTF-8": {"\xc3\xa9", "ISO-8859-1", "Ã©"},
		"MSH-18":                     {msh + "8859/2\rPID|\xa3", "", "PID|Ł"},
		"MSH-18 in a batch":          {"FHS|^~\\&\rBHS|^~\\&\r" + msh + "8859/5\rPID|\xb6", "", "PID|Ж"},
		"an option before MSH-18":    {msh + "8859/1\rPID|\xa3", "8859/2", "PID|Ł"},
		"an XML declaration":         {"<?xml version='1.0' encoding='ISO-8859-15'?><a>\xa4</a>", "", "<a>€</a>"},
		"a syntax level":             {"UNA:+.? '\r\nUNB+UNOD:3+\xa3'", "", "+Ł'"},
		"nothing, late in the text":  {strings.Repeat("a", 5000) + "\xed", "", "aí"},
		"UTF-8 that was cut short":   {"ñañaña\xc3", "", "ñañaña\ufffd"},
	} {
		if got, err := textio.Decode(tt.data, tt.given); err != nil || !strings.HasSuffix(got, tt.want) || strings.HasPrefix(got, "\ufeff") {
			t.Errorf("%s: got %.80q and %v, want it to end in %q", name, got, err, tt.want)
		}
		if textio.Declared(tt.data, tt.given) == "" {
			continue
		}
		if got, err := io.ReadAll(textio.NewReader(strings.NewReader(tt.data), tt.given)); err != nil || !strings.HasSuffix(string(got), tt.want) {
			t.Errorf("%s: a stream gives %.80q and %v", name, got, err)
		}
	}
}

func TestAnErrorNamesTheCharsetOrThePlace(t *testing.T) {
	if _, err := textio.Decode("<?xml version='1.0' encoding='klingon'?>\xff", ""); err == nil || !strings.Contains(err.Error(), "klingon") {
		t.Errorf("an unknown charset gives %v", err)
	}
	if _, err := textio.Charset("latin1").Encode("añŁ"); err == nil || !strings.Contains(err.Error(), "character 3") {
		t.Errorf("a character that the charset lacks gives %v", err)
	}
}
