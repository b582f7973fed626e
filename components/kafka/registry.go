package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/sakia-go/sakia/internal/edition"
	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema"
)

type registryOptions struct {
	URL          string `uri:"schemaRegistryURL" alias:"additionalProperties.schema.registry.url" env:"SCHEMA_REGISTRY_URL" doc:"URL of the schema registry. With a registry, steps can read values and keys in Confluent's wire format."`
	UserInfo     string `uri:"schemaRegistryUserInfo" alias:"additionalProperties.basic.auth.user.info" doc:"Basic authentication credentials for the schema registry, as NAME:PASSWORD."`
	Token        string `uri:"schemaRegistryToken" alias:"additionalProperties.bearer.auth.token" doc:"Bearer token for the schema registry."`
	Source       string `uri:"additionalProperties.basic.auth.credentials.source" alias:"additionalProperties.bearer.auth.credentials.source" enum:"USER_INFO,URL,STATIC_TOKEN,SASL_INHERIT,SASL_OAUTHBEARER_INHERIT" doc:"Source of the schema registry's credentials. SASL_INHERIT and SASL_OAUTHBEARER_INHERIT reuse the credentials for the brokers."`
	Cluster      string `uri:"additionalProperties.bearer.auth.logical.cluster" doc:"ID of the schema registry in Confluent Cloud, such as lsrc-abc123. Confluent Cloud requires it with a bearer token."`
	Pool         string `uri:"additionalProperties.bearer.auth.identity.pool.id" doc:"Confluent Cloud identity pool for the schema registry's bearer token. The default is extension_identityPoolId in saslJaasConfig."`
	ValueDecoder string `uri:"valueDeserializer" doc:"Java deserializer class for values. No class is loaded, because the format is detected from each value. Confluent's deserializers, StringDeserializer and ByteArrayDeserializer are accepted."`
	KeyDecoder   string `uri:"keyDeserializer" doc:"Java deserializer class for keys. No class is loaded, because the format is detected from each key. Confluent's deserializers, StringDeserializer and ByteArrayDeserializer are accepted."`
}

// Registry enables the option schemaRegistryURL. Pass registry.Open, which is in a separate package so that programs
// without a registry link neither Avro nor Protobuf.
func Registry(open func(schema.Server) (schema.Registry, error)) Option {
	return func(c *component) { c.openRegistry = open }
}

// useRegistry opens the endpoint's schema registry and registers it with the engine. It returns nil if the endpoint has
// no registry.
func (c *component) useRegistry(s *route.Scope, o options, reads bool) (schema.Registry, error) {
	for _, class := range []string{o.ValueDecoder, o.KeyDecoder} {
		if o.URL == "" && strings.HasPrefix(class, "io.confluent.") {
			return nil, errors.New("Confluent's deserializers need schemaRegistryURL")
		} else if class != "" && !strings.HasPrefix(class, "io.confluent.") && !strings.HasSuffix(class, ".StringDeserializer") && !strings.HasSuffix(class, ".ByteArrayDeserializer") {
			return nil, errors.New("only Confluent's deserializers and Kafka's for strings and bytes are supported; for any other format, use unmarshal or a processor")
		}
	}
	switch {
	case o.URL == "" && o.Register:
		return nil, errors.New("autoRegisterSchemas needs schemaRegistryURL")
	case o.URL == "":
		return nil, nil
	case c.openRegistry == nil:
		return nil, cmp.Or(edition.Lacks("schemaRegistryURL"), errors.New("schemaRegistryURL needs the component to be made with kafka.Registry(registry.Open)"))
	}
	server, err := c.server(o)
	if err != nil {
		return nil, err
	}
	type key struct {
		url, userInfo, token, source, cluster, pool string
		login
	}
	var r schema.Registry
	main := s.Engine().Scope()
	server.Report = func(err error) { main.Advise("schema registry "+r.String(), err) }
	if r, err = c.openRegistry(server); err != nil {
		return nil, err
	}
	shared := route.Shared(main, key{o.URL, o.UserInfo, o.Token, o.Source, o.Cluster, o.Pool, o.login}, func() schema.Registry { return r })
	return shared, s.UseRegistry(shared, reads)
}

func (c *component) server(o options) (server schema.Server, err error) {
	l, jaas, err := o.resolve()
	if server.URL = o.URL; err == nil {
		server.TLS, err = l.webTLS()
	}
	var ok bool
	switch server.Username, server.Password, ok = strings.Cut(o.UserInfo, ":"); {
	case err != nil:
	case o.UserInfo != "" && !ok:
		err = errors.New("write schemaRegistryUserInfo as NAME:PASSWORD")
	case o.Source == "SASL_INHERIT":
		server.Username, server.Password = l.Username, l.Password
	case o.Source == "SASL_OAUTHBEARER_INHERIT":
		var t *tokens
		t, err = c.tokensFor(o.cluster, l, jaas)
		server.Token = func() (string, error) {
			token, err := t.Token()
			if err != nil {
				return "", err
			}
			return token.Token, nil
		}
	case o.Token != "":
		server.Token = func() (string, error) { return o.Token, nil }
	}
	if server.Token != nil {
		server.Headers = map[string]string{"Target-Sr-Cluster": o.Cluster, "Confluent-Identity-Pool-Id": cmp.Or(o.Pool, jaas["extension_identityPoolId"])}
		maps.DeleteFunc(server.Headers, func(_, value string) bool { return value == "" })
	} else if err == nil && o.Cluster+o.Pool != "" {
		err = errors.New("the registry's logical cluster and identity pool need a bearer token, but none is configured")
	}
	return server, err
}

// register registers a record's schemas under its topic's subjects, as Confluent's serializers do.
func (s *sink) register(ctx context.Context, ex *route.Exchange, r *record) error {
	from, err := ex.Registry(false)
	if err != nil {
		return route.Permanent(err)
	}
	// Ignore the error: a plain key may happen to start like the wire format.
	if key, _ := ex.TypedKey(ctx); key != nil && s.key == "" {
		keys, _ := ex.Registry(true)
		if r.Key, err = s.registered(ctx, "-key", r.Key, keys); err != nil {
			return err
		}
	}
	r.Value, err = s.registered(ctx, "-value", r.Value, from)
	return err
}

func (s *sink) registered(ctx context.Context, suffix string, data []byte, from schema.Registry) ([]byte, error) {
	if data == nil {
		return nil, nil
	}
	framed, err := s.registry.Register(ctx, s.topic+suffix, frozen.String(data), from)
	if err != nil && ctx.Err() == nil {
		return nil, route.Permanent(err)
	}
	return toBytes(framed), err
}
