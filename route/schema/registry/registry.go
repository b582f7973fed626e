// Package registry is the client of a schema registry that speaks Confluent's API, and reads values in
// Confluent's wire format: Avro, Protobuf and JSON Schema.
//
// A registry that is down, or refuses the log-in, is waited for. A schema is fetched once. Start with [Open].
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/route/schema"
)

const (
	requestTimeout = 10 * time.Second
	// latestAge is how soon a subject's new version is noticed.
	latestAge = time.Minute
	// mostReferences ends a schema that refers to itself.
	mostReferences = 1000
)

// A registry is a connection, and the subject that IDs are looked up under. The subject tells the server which context
// an ID is in, as it does for Confluent's deserializers.
type registry struct {
	*connection
	subject subject
}

// A subject is kept in two parts, so that no message has to join them.
type subject struct{ stem, suffix string }

type schemaID struct {
	id int
	subject
}

type connection struct {
	client    *sr.Client
	transport *http.Transport
	address   string
	report    func(error)

	byID       cache[schemaID, *stored]
	latest     cache[string, int]
	registered cache[registration, int]
}

type registration struct {
	subject string
	*stored
}

// Open returns the client for a server. It connects to nothing until it needs a schema.
func Open(s schema.Server) (schema.Registry, error) {
	r := registry{connection: &connection{report: s.Report, transport: http.DefaultTransport.(*http.Transport).Clone()}}
	r.transport.TLSClientConfig = s.TLS
	var urls []string
	for text := range strings.SplitSeq(s.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("write a schema registry's address as https://HOST:PORT")
		}
		if password, _ := u.User.Password(); u.User != nil && s.Username == "" {
			s.Username, s.Password = u.User.Username(), password
		}
		u.User = nil
		urls = append(urls, strings.TrimSuffix(u.String(), "/"))
	}
	r.address = strings.Join(urls, ",")
	var err error
	r.client, err = sr.NewClient(sr.URLs(urls...), sr.UserAgent("sakia"),
		sr.HTTPClient(&http.Client{Transport: r.transport, Timeout: requestTimeout}),
		sr.PreReq(func(request *http.Request) error { return logIn(request, s) }))
	return r, err
}

func logIn(request *http.Request, s schema.Server) error {
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	if s.Username != "" {
		request.SetBasicAuth(s.Username, s.Password)
	} else if s.Token != nil {
		token, err := s.Token()
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}
	return nil
}

// For implements [schema.Contextual].
func (r registry) For(topic string, keys bool) schema.Registry {
	if r.subject = (subject{topic, "-value"}); keys {
		r.subject.suffix = "-key"
	}
	return r
}

func (r registry) String() string { return r.address }

// Close ends the connections.
func (r registry) Close() error {
	r.transport.CloseIdleConnections()
	return nil
}

// ask makes a request until the registry has answered it, even if that is with a refusal.
func (r registry) ask(ctx context.Context, request func() error) error {
	for delay := (backoff.Delay{}); ; {
		err := request()
		// A 404 with no code of the registry's is from a wrong address, which is no message's fault.
		answer, _ := errors.AsType[*sr.ResponseError](err)
		refused := answer != nil && (answer.StatusCode == http.StatusNotFound && answer.ErrorCode/100 == http.StatusNotFound ||
			answer.StatusCode == http.StatusConflict || answer.StatusCode == http.StatusUnprocessableEntity)
		if answer != nil {
			err = fmt.Errorf("the registry answers %d: %.300s", answer.StatusCode, cmp.Or(answer.Message, http.StatusText(answer.StatusCode)))
		}
		problem := err
		if refused {
			problem = nil
		}
		if r.report != nil && ctx.Err() == nil {
			r.report(problem)
		}
		if problem == nil {
			return err
		} else if err := delay.Wait(ctx); err != nil {
			return err
		}
	}
}

func (r registry) fetch(ctx context.Context, id int) (*stored, error) {
	return r.byID.get(ctx, schemaID{id, r.subject}, 0, func() (*stored, error) {
		s := &stored{id: id, references: map[sr.SchemaReference]sr.Schema{}}
		within, err := r.load(ctx, s)
		d := schema.Definition{Text: s.Schema.Schema, Tags: schema.Tags{}}
		if err == nil {
			err = r.gather(ctx, s, s.Schema, within, &d)
		}
		if err == nil {
			err = s.parse(d)
		}
		if err != nil {
			return nil, fmt.Errorf("schema ID %d: %w", id, err)
		}
		return s, nil
	})
}

// load gets the schema with s's ID. If that has references, it also returns the context that it is in, such as ":.lab:".
func (r registry) load(ctx context.Context, s *stored) (within string, err error) {
	name := r.subject.stem + r.subject.suffix
	scoped := sr.WithParams(ctx, sr.Subject(name))
	err = r.ask(ctx, func() (err error) { s.Schema, err = r.client.SchemaByID(scoped, s.id); return err })
	if err != nil && name != "" && ctx.Err() == nil { // some servers refuse an ID that another subject has
		return contextOf(name), r.ask(ctx, func() (err error) {
			s.Schema, err = r.client.SchemaByID(sr.WithParams(ctx, sr.Subject(contextOf(name))), s.id)
			return err
		})
	} else if err != nil || name == "" || contextOf(name) != "" || len(s.References) == 0 {
		return contextOf(name), err
	}
	var uses []sr.SubjectVersion
	err = r.ask(ctx, func() (err error) {
		uses, err = r.client.SchemaVersionsByID(scoped, s.id)
		if answer, ok := errors.AsType[*sr.ResponseError](err); ok && answer.StatusCode < http.StatusTooManyRequests {
			return nil // a server without this call has no contexts either
		}
		return err
	})
	for _, use := range uses {
		if use.Subject == contextOf(use.Subject)+name {
			return contextOf(use.Subject), err
		}
	}
	return "", err
}

// contextOf returns the start of a subject such as :.lab:results-value, or "".
func contextOf(subject string) string {
	if rest, ok := strings.CutPrefix(subject, ":."); ok {
		return subject[:len(":.")+strings.IndexByte(rest, ':')+1]
	}
	return ""
}

// gather adds to d the tags of a schema, and what it refers to. A reference that names no context is within the schema's.
func (r registry) gather(ctx context.Context, s *stored, of sr.Schema, within string, d *schema.Definition) error {
	if of.SchemaMetadata != nil {
		for name, tags := range of.SchemaMetadata.Tags {
			d.Tags[name] = append(d.Tags[name], tags...)
		}
	}
	for _, reference := range of.References {
		if _, known := s.references[reference]; known {
			continue
		} else if len(s.references) > mostReferences {
			return fmt.Errorf("it has more than %d references", mostReferences)
		}
		name := reference.Subject
		if contextOf(name) == "" {
			name = within + name
		}
		var found sr.SubjectSchema
		err := r.ask(ctx, func() (err error) { // a soft delete leaves a version readable for the records that still need it
			found, err = r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), name, reference.Version)
			return err
		})
		if s.references[reference] = found.Schema; err == nil {
			err = r.gather(ctx, s, found.Schema, contextOf(name), d)
		}
		if err != nil {
			return fmt.Errorf("reference %s: %w", reference.Name, err)
		}
		d.References = append(d.References, schema.Reference{Name: reference.Name, Text: found.Schema.Schema})
	}
	return nil
}

func (r registry) Waits(data string) bool {
	id, ok := idOf(data)
	return ok && !r.byID.has(schemaID{id, r.subject})
}

func (r registry) Find(ctx context.Context, data string) (schema.Schema, error) {
	id, ok := idOf(data)
	if !ok {
		return nil, nil
	}
	s, err := r.fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.schemaOf(data)
}

func (r registry) Latest(ctx context.Context, subject, message string) (schema.Schema, error) {
	id, err := r.latest.get(ctx, subject, latestAge, func() (int, error) {
		var found sr.SubjectSchema
		err := r.ask(ctx, func() (err error) { found, err = r.client.SchemaByVersion(ctx, subject, -1); return err })
		return found.ID, err
	})
	if err != nil {
		return nil, fmt.Errorf("subject %s: %w", subject, err)
	}
	r.subject.stem, r.subject.suffix = contextOf(subject), ""
	s, err := r.fetch(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.schemaNamed(message)
}

func (r registry) Register(ctx context.Context, subject, data string, from schema.Registry) (string, error) {
	id, framed := idOf(data)
	origin, ok := from.(registry)
	if !framed {
		return data, nil
	} else if !ok {
		return "", errors.New("the schema is in another kind of registry")
	}
	s, err := origin.fetch(ctx, id)
	if err != nil {
		return "", err
	}
	id, err = r.registered.get(ctx, registration{subject, s}, 0, func() (int, error) {
		registered, err := r.register(ctx, subject, s.Schema, s, origin.address != r.address)
		return registered.ID, err
	})
	if err != nil {
		return "", fmt.Errorf("registering schema ID %d as %s: %w", s.id, subject, err)
	} else if id == s.id {
		return data, nil
	}
	return header(id) + data[headerSize:], nil
}

// register adds a schema to a subject. One from another registry brings its references, under the same subjects.
func (r registry) register(ctx context.Context, subject string, one sr.Schema, s *stored, foreign bool) (found sr.SubjectSchema, err error) {
	// Rules would have a consumer decrypt or migrate with keys and versions of the original's subject.
	one.SchemaRuleSet, one.References = nil, slices.Clone(one.References)
	for i := 0; foreign && i < len(one.References); i++ {
		reference := &one.References[i]
		if found, err = r.register(ctx, reference.Subject, s.references[*reference], s, foreign); err != nil {
			return found, err
		}
		reference.Version = found.Version
	}
	var id int
	err = r.ask(ctx, func() (err error) { id, err = r.client.RegisterSchema(ctx, subject, one, -1, -1); return err })
	if err == nil && foreign {
		err = r.ask(ctx, func() (err error) { found, err = r.client.LookupSchema(ctx, subject, one); return err })
	}
	found.ID = id
	return found, err
}
