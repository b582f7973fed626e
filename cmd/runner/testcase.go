package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/routefile"
	"github.com/sakia-go/sakia/internal/shadow"
	"github.com/sakia-go/sakia/route"
)

type testCase struct {
	inputs []*route.Exchange
	routes []string
	set    map[string]string
	settle time.Duration
	want   outcome
	isolation
	replies []map[string][]shadow.Message // for each input
}

// An outcome is the result of running a case, in the form of expect.json.
type outcome struct {
	Results   []message            `json:"results"`
	Mocks     map[string][]message `json:"mocks"`
	Unordered []string             `json:"unordered,omitempty"`
}

type message struct {
	Body    *value           `json:"body"`
	Headers map[string]value `json:"headers"`
	Failed  *bool            `json:"failed,omitempty"`
	err     error
}

// A value is a body or a header as text. Expectations recorded from Camel contain the toString of any Java object, such
// as {a=1}. A structured value therefore matches either that form (inJava) or its JSON (text).
type value struct{ text, inJava string }

func valueOf(v any) value {
	return value{strings.ToValidUTF8(route.Text(v), "\ufffd"), java.Text(v)}
}

func (v value) MarshalJSON() ([]byte, error) { return []byte(jsondoc.Quote(v.text)), nil }

// UnmarshalJSON accepts any JSON value. A value that is not a string is kept as its JSON text.
func (v *value) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &v.text) != nil {
		v.text = string(data)
	}
	return nil
}

func messageOf(ex *route.Exchange) message {
	m := message{Headers: map[string]value{}}
	if !ex.IsNull() {
		m.Body = new(valueOf(ex.Value()))
	}
	for _, h := range ex.Headers {
		if h.Value != nil && !strings.HasPrefix(h.Name, "Camel") && !strings.HasPrefix(h.Name, "tap_") {
			m.Headers[h.Name] = valueOf(h.Value)
		}
	}
	return m
}

func readCase(dir string, updating, xml bool) (c testCase, err error) {
	var inputs []struct {
		Body    *value                      `json:"body"`
		Headers map[string]*value           `json:"headers"`
		Replies map[string][]shadow.Message `json:"replies"`
	}
	var settings struct {
		Settle    uint32            `json:"settle_ms"`
		Unordered []string          `json:"unordered"`
		Routes    []string          `json:"routes"`
		Set       map[string]string `json:"set"`
		isolation
	}
	inputErr, settingsErr := readJSON(dir, "input.json", &inputs), readJSON(dir, "case.json", &settings)
	if err = readJSON(dir, "expect.json", &c.want); updating {
		err = nil
	} else if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; --update writes it", err)
	}
	if errors.Is(settingsErr, fs.ErrNotExist) {
		settingsErr = nil
	}
	for _, path := range settings.Routes {
		c.routes = append(c.routes, filepath.Join(dir, path))
	}
	own := filepath.Join(dir, "route.yaml")
	if inXML := filepath.Join(dir, "route.xml"); routefile.Exists(inXML) && (xml || c.routes == nil && !routefile.Exists(own)) {
		own = inXML
	}
	if routefile.Exists(own) || c.routes == nil {
		kamelets, _ := filepath.Glob(filepath.Join(dir, "*.kamelet.yaml"))
		c.routes = append(append(c.routes, kamelets...), own)
	}
	if c.isolation = settings.isolation; len(c.Isolate) == 0 {
		c.Isolate = nil
	}
	needsIsolation := c.Enter != "" || c.Ignore != nil
	c.set, c.settle = settings.Set, time.Duration(settings.Settle)*time.Millisecond
	c.want.Unordered = slices.Compact(slices.Sorted(slices.Values(append(c.want.Unordered, settings.Unordered...))))
	for _, in := range inputs {
		ex := route.NewExchange(nil)
		if in.Body != nil {
			_ = ex.SetBody(in.Body.text) // cannot fail for a string
			ex.SetCharset("UTF-8")
		}
		for _, name := range slices.Sorted(maps.Keys(in.Headers)) {
			if in.Headers[name] != nil {
				ex.Headers.Add(name, in.Headers[name].text)
			}
		}
		c.inputs, c.replies, needsIsolation = append(c.inputs, ex), append(c.replies, in.Replies), needsIsolation || in.Replies != nil
	}
	if needsIsolation && c.Isolate == nil && settingsErr == nil {
		settingsErr = route.At(filepath.Join(dir, "case.json"), errors.New("enter, ignore and an input's replies need isolate, with the IDs of the routes that run"))
	}
	return c, errors.Join(inputErr, settingsErr, err)
}

func readJSON[T any](dir, name string, into *T) error {
	path := filepath.Join(dir, name)
	text, err := files.ReadText(path)
	if err != nil {
		return err
	}
	root, err := jsondoc.Parse(text, 1000)
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(root.Raw()))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s is a JSON %s, which is the wrong type", cmp.Or(wrong.Field, "the file"), wrong.Value)
	}
	return route.At(path, err)
}

func writeJSON[T any](path string, content T) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return cmp.Or(encoder.Encode(content), os.WriteFile(path, out.Bytes(), 0o644))
}
