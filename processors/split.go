package processors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/parts"
	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/internal/typed"
	"github.com/sakia-go/sakia/route"
)

// These properties give a part's position in its split.
const (
	splitIndex    = "CamelSplitIndex"
	splitSize     = "CamelSplitSize"
	splitComplete = "CamelSplitComplete"
)

// Splitter sends each part of a value through Steps, in a copy of the exchange that has the part as its body.
// Afterwards the exchange continues unchanged or, if there is a strategy, with the combined result.
//
// As in Camel, the parts of a list are its elements, nil has no parts, and other text is split at commas. Text that
// is a JSON array or object is parsed instead of being split at commas. Each part has the properties CamelSplitIndex,
// CamelSplitSize and CamelSplitComplete.
type Splitter struct {
	Parts route.Expression
	Steps route.Processor
	Fanout
	// Delimiter is used instead of the comma. The value "false" treats the whole text as one part.
	Delimiter string
	// Group, if not 0, makes each part a list of up to that many elements.
	Group int
	// Streaming finds each part only when it is needed, and can read a [route.Stream]. Only the last part then has
	// CamelSplitSize.
	Streaming bool
}

// Process splits ex.
func (s Splitter) Process(ctx context.Context, ex *route.Exchange) error {
	if !s.Streaming && ex.Stream() != nil {
		ex.Text() // reading a stream as text fails, with an error that explains why
	}
	whole := ex.Copy() // copies of a copy share one body, whatever its form
	each, size := s.grouped(s.parts(ctx, whole)), any(nil)
	if !s.Streaming {
		var all []any
		for part, err := range each {
			if all = append(all, part); err != nil {
				return err
			}
		}
		each, size = values(all), len(all)
	}
	_, err := s.run(ctx, ex, func(yield func(branch, error) bool) {
		index, held, identify := 0, any(nil), route.Internal(private.Key).Parts(ex)
		send := func(last bool) bool {
			part, err := partOf(whole, held)
			steps := s.Steps
			if own, ok := held.(parts.Part); ok && own.Flaw != nil {
				steps = flawed(ex.Scope(), own.Flaw)
			}
			if identify(part, index); last {
				size = index
			}
			part.Properties()[splitIndex], part.Properties()[splitComplete] = index-1, last
			setProperty(part, splitSize, size)
			return yield(branch{part, steps}, err)
		}
		// Each part is held back until the next one is found, because the last part must be marked as last.
		for v, err := range each {
			if index > 0 && !send(false) {
				return
			} else if err != nil {
				yield(branch{}, err)
				return
			}
			index, held = index+1, v
		}
		if index > 0 {
			send(true)
		}
	})
	// The combined result was made from a part. Restore the properties that an enclosing split had set.
	if s.Strategy.Add != nil {
		for _, name := range []string{splitIndex, splitSize, splitComplete} {
			setProperty(ex, name, whole.Properties()[name])
		}
	}
	return err
}

// flawed returns the steps for a part that could not be read. They fail inside a sequence, so that the error handler
// receives that part.
func flawed(s *route.Scope, flaw error) route.Processor {
	fail := route.ProcessorFunc(func(context.Context, *route.Exchange) error { return flaw })
	if s == nil {
		return fail
	}
	return s.Sequence(route.Step{Name: "split", Processor: fail})
}

func partOf(whole *route.Exchange, v any) (*route.Exchange, error) {
	part := whole.Copy()
	if own, ok := v.(typed.Part); ok {
		return part, typed.Write(part, own.Value)
	} else if own, ok := v.(parts.Part); ok {
		own.Put(part)
		return part, nil
	}
	var m groupedMessage
	if text, ok := v.(route.JSON); ok && part.Properties()[groupedProperty] != nil && json.Unmarshal([]byte(text), &m) == nil && m.Headers != nil {
		delete(part.Properties(), groupedProperty)
		part.Headers, v = nil, java.Export(java.Of(route.JSON(m.Body)))
		for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
			part.Headers.Add(name, java.Export(java.Of(route.JSON(m.Headers[name]))))
		}
	}
	return part, part.SetValue(v)
}

func values[T any](all []T) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		for _, v := range all {
			if !yield(v, nil) {
				return
			}
		}
	}
}

func failing(err error) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) { yield(nil, err) }
}

func (s Splitter) grouped(each iter.Seq2[any, error]) iter.Seq2[any, error] {
	if s.Group <= 0 {
		return each
	}
	return func(yield func(any, error) bool) {
		var group []any
		for part, err := range each {
			if own, ok := part.(parts.Part); ok && err == nil {
				part, err = own.Text()
			}
			if group = append(group, part); err != nil || len(group) == s.Group {
				if !yield(java.Export(java.List(group)), err) {
					return
				}
				group = nil
			}
		}
		if group != nil {
			yield(java.Export(java.List(group)), nil)
		}
	}
}

func (s Splitter) parts(ctx context.Context, ex *route.Exchange) iter.Seq2[any, error] {
	if d, ok := s.Parts.(route.Divider); ok {
		return d.Parts(ctx, ex)
	}
	v, err := s.Parts.Evaluate(ctx, ex)
	if divided := parts.Divided(ex); divided != nil && v == any(ex.Text()) {
		v = divided
	}
	if stream, ok := v.(*route.Stream); ok {
		return streamed(stream, textio.Charset(ex.Charset()))
	} else if err != nil {
		return failing(err)
	}
	// Parse text that looks like JSON. Splitting it at commas would send on fragments, and would appear to succeed.
	v = java.Of(v)
	if text, ok := v.(string); ok && jsondoc.IsContainer(text) && s.Delimiter == "" {
		if v, err = jsondoc.Parse(textio.Valid(text), ex.Limits().Depth); err != nil {
			return failing(java.Raise(java.JSONParse, fmt.Errorf("the value to split: %w", err)))
		}
	}
	switch v := java.Of(v).(type) {
	case nil:
		return values[any](nil)
	case string:
		if s.Delimiter != "false" && s.Delimiter != "single" {
			return values(java.Cut(v, cmp.Or(s.Delimiter, ",")))
		}
	case jsondoc.Value:
		if v.Kind() == jsondoc.Array {
			return elements(v)
		}
		return values([]any{java.Export(v)})
	}
	return values([]any{v})
}

func elements(list jsondoc.Value) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		for element := range list.Children() {
			if element.Kind() != jsondoc.Null && !yield(java.Export(java.Of(element)), nil) {
				return
			}
		}
	}
}

// streamed returns the parts of a stream. It uses the stream's Parts function if an earlier step has set one, and
// otherwise reads the stream as a JSON array.
func streamed(stream *route.Stream, charset textio.Charset) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		body, err := stream.Open()
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		if stream.Parts != nil {
			stream.Parts(body)(yield)
		} else if decoder, err := streamedArray(textio.NewReader(body, charset), yield); err != nil {
			yield(nil, java.Raise(java.JSONParse, fmt.Errorf("the body is not a JSON array, at byte %d; for other text use tokenize", decoder.InputOffset())))
		}
	}
}

func streamedArray(body io.Reader, yield func(any, error) bool) (*json.Decoder, error) {
	decoder := json.NewDecoder(body)
	if open, _ := decoder.Token(); open != json.Delim('[') {
		return decoder, errors.ErrUnsupported
	}
	for decoder.More() {
		var element json.RawMessage
		if err := decoder.Decode(&element); err != nil {
			return decoder, err
		}
		if v := java.Of(route.JSON(textio.Valid(string(element)))); v != nil && !yield(java.Export(v), nil) {
			return decoder, nil
		}
	}
	_, err := decoder.Token()
	return decoder, err
}
