package format_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/format"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestUnmarshal(t *testing.T) {
	maps := format.CSV{Maps: true}
	for _, tt := range []struct {
		format   format.Format
		in, want string
	}{
		{maps, "\ufeffa,b\r\n1,2\r\n\r\n", `[{"a":"1","b":"2"}]`},
		{maps, "a;b;\n1,5;2;\n  \n", `[{"a":"1,5","b":"2"}]`},
		{maps, "sep=|\na|b\n1|2", `[{"a":"1","b":"2"}]`},
		{maps, "a, b\n1, \"x, y\"\n2,3", `[{"a":"1","b":"x, y"},{"a":"2","b":"3"}]`},
		{format.CSV{Maps: true, Delimiter: ','}, "a, b\n1, 2", `[{"a":"1"," b":" 2"}]`},
		{format.JSON{}, "[1,\n]", "line 2, column 1: expected a value; JSON allows no comma at the end"},
		{format.JSON{}, `{"a": -Infinity}`, "JSON has no NaN or Infinity"},
		{format.XML{}, " ", "it is empty"},
		{maps, "a\r1\r2", `[{"a":"1"},{"a":"2"}]`},
		{maps, "\xff\xfea\x00\n\x00\xed\x00", `[{"a":"í"}]`},
		{maps, "a\nMar\xeda", `[{"a":"María"}]`},
		{format.CSV{}, "5\" disk,\"x\r\n\"\"y\"\"\",\n,", `[["5\" disk","x\r\n\"y\"",""]]`},
		{maps, "a,b\n,\n1,2\n,\n", `[{"a":"1","b":"2"}]`},
		{maps, "Results for May,,\na,b,c\n1,2,3", "skipRows"},
		{maps, "Results for May\na,b\n1,2", "skipRows"},
		{format.CSV{Maps: true, SkipRows: 2}, "Results, \"May\n\na;b\n1;2", `[{"a":"1","b":"2"}]`},
		{format.CSV{Delimiter: '§', Comment: '#', Trim: true}, "# note\n a § \"b§\" \n#", `[["a","b§"]]`},
		{format.CSV{}, "a\n\"b\nc", "line 2: a quote is never closed"},
		{format.CSV{}, "\"a\";\"b\"", "line 1: text follows a closing quote; is the delimiter right?"},
		{maps, "a\n\n1,2", "line 3: column 2 has no name"},
		{format.JSON{}, `{"a": 1.50}`, `1.50}`},
		{format.JSON{}, `{"a": x}`, "line 1, column 7"},
		{format.XML{}, `<o id="1"><i>a</i><i>b &amp; c</i><n><x>1</x></n></o>`, `{"id":"1","i":["a","b & c"],"n":{"x":"1"}}`},
		{format.XML{}, "<o>\n<i></o>", "line 2"},
		{format.Base64{}, "YW\r\nI=", "ab"},
		{format.Base64{}, "Y!", "base64"},
		{format.Gzip{}, "plain", "gzip"},
	} {
		ex := route.NewExchange([]byte(tt.in))
		err := tt.format.Unmarshal(t.Context(), ex)
		if got := ex.Text(); err != nil && !strings.Contains(err.Error(), tt.want) || err == nil && !strings.HasSuffix(got, tt.want) {
			t.Errorf("%T of %q = %s, %v; want %s", tt.format, tt.in, got, err, tt.want)
		}
	}
}

func TestWhatIsMarshalledComesBack(t *testing.T) {
	const rows, object = `[["a,b","\"q\""],["x\r\ny"," é "]]`, `{"a":"<&>","b":["1","2"]}`
	for _, tt := range []struct {
		format format.Format
		value  any
	}{
		{format.CSV{}, route.JSON(rows)}, {format.CSV{Delimiter: ';', QuoteAll: true}, route.JSON(rows)},
		{format.JSON{}, route.JSON(object)}, {format.XML{}, route.JSON(object)},
		{format.Base64{LineLength: 4}, "\x00\xff binary"}, {format.Base64{URLSafe: true}, "\xfb\xff"}, {format.Gzip{}, "\x00\xff binary"},
	} {
		ex := route.NewExchange(nil)
		testenv.Check(t, ex.SetBody(tt.value))
		testenv.Check(t, tt.format.Marshal(t.Context(), ex))
		written := ex.Text()
		if err := tt.format.Unmarshal(t.Context(), ex); err != nil || ex.Text() != route.Text(tt.value) {
			t.Errorf("%T wrote %q, and read %q, %v", tt.format, written, ex.Text(), err)
		}
	}
}

func TestGzipStopsAtTheSizeLimit(t *testing.T) {
	var bomb bytes.Buffer
	w := gzip.NewWriter(&bomb)
	testenv.Must(w.Write(make([]byte, 2<<20)))
	testenv.Check(t, w.Close())
	h := routetest.New(t, route.WithLimits(route.Limits{MessageSize: 1 << 20, Depth: 8})).Start(dsl.From("direct:in").Unmarshal(format.Gzip{}))
	if err := h.Engine.Send(t.Context(), "direct:in", route.NewExchange(bomb.Bytes())); !strings.Contains(fmt.Sprint(err), "limit") {
		t.Errorf("Unmarshal() = %v, want it to name the limit", err)
	}
}

func TestEscapeFormulasLeavesNumbersAlone(t *testing.T) {
	ex := route.NewExchange(nil)
	testenv.Check(t, ex.SetBody(route.JSON(`[["=1+1","@SUM(A1)","-2+3",-2.5,"a=b"]]`)))
	testenv.Check(t, format.CSV{EscapeFormulas: true}.Marshal(t.Context(), ex))
	if want := "'=1+1,'@SUM(A1),'-2+3,-2.5,a=b\r\n"; ex.Text() != want {
		t.Errorf("got %q, want %q", ex.Text(), want)
	}
}
