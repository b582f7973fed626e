// Package registry is a client for schema registries that implement Confluent's API. It reads Avro, Protobuf and JSON
// Schema values in Confluent's wire format.
//
// If the registry is down or rejects the credentials, requests are retried until it recovers. Each schema is fetched
// once and cached. Start with [Open].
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
	// latestAge is how long a subject's latest version is cached.
	latestAge = time.Minute
	// mostReferences limits the references of a schema, as a guard against endless chains.
	mostReferences = 1000
)

// A registry is a connection, together with the subject under which IDs are looked up. As with Confluent's
// deserializers, the subject tells the server which context an ID belongs to.
type registry struct {
	*connection
	subject subject
}

// A subject is stored in two parts, to avoid a string concatenation for each message.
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

// Close closes the idle connections.
func (r registry) Close() error {
	r.transport.CloseIdleConnections()
	return nil
}

// ask retries a request until the registry gives a definitive response. That may be an error, such as an unknown ID.
func (r registry) ask(ctx context.Context, request func() error) error {
	for delay := (backoff.Delay{}); ; {
		err := request()
		// A 404 without a registry error code means that the URL is wrong. That is not the message's fault, so retry.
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

// load fetches the schema with the ID s.id. If the schema has references, load also returns the schema's context, such
// as ":.lab:".
func (r registry) load(ctx context.Context, s *stored) (within string, err error) {
	name := r.subject.stem + r.subject.suffix
	scoped := sr.WithParams(ctx, sr.Subject(name))
	err = r.ask(ctx, func() (err error) { s.Schema, err = r.client.SchemaByID(scoped, s.id); return err })
	if err != nil && name != "" && ctx.Err() == nil { // some servers reject an ID that belongs to another subject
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
			return nil // a server without this endpoint has no contexts either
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

// contextOf returns the context prefix of a subject, such as ":.lab:" for ":.lab:results-value". It returns "" if there
// is none.
func contextOf(subject string) string {
	if rest, ok := strings.CutPrefix(subject, ":."); ok {
		return subject[:len(":.")+strings.IndexByte(rest, ':')+1]
	}
	return ""
}

// gather adds a schema's tags and references to d, recursively. A reference that names no context is in the same
// context as the schema.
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
		err := r.ask(ctx, func() (err error) { // include soft-deleted versions, which old records may still need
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

// register adds a schema to a subject. If the schema comes from another registry, its references are registered first,
// under their original subjects.
func (r registry) register(ctx context.Context, subject string, one sr.Schema, s *stored, foreign bool) (found sr.SubjectSchema, err error) {
	// Drop the rules. They would make a consumer decrypt or migrate with the keys and versions of the original subject.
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
