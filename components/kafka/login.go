package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"

	"github.com/sakia-go/sakia/internal/keystore"
)

// A login is the options that say who the client is, and whom it trusts.
type login struct {
	Protocol  string `uri:"securityProtocol" enum:"PLAINTEXT,SSL,SASL_PLAINTEXT,SASL_SSL" doc:"Whether to use TLS, and whether to log in."`
	Mechanism string `uri:"saslMechanism" enum:"PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,AWS_MSK_IAM" doc:"How to log in. The default follows from the other options."`
	JAAS      string `uri:"saslJaasConfig" doc:"A login module with its settings, as Java's client takes it. The options below come before it."`
	Username  string `uri:"saslUsername" doc:"Name to log in with."`
	Password  string `uri:"saslPassword" doc:"Password to log in with."`
	TokenURL  string `uri:"oauthTokenEndpointUri" alias:"additionalProperties.sasl.oauthbearer.token.endpoint.url" doc:"Where OAUTHBEARER gets its tokens, with the client credentials grant."`
	Client    string `uri:"oauthClientId" doc:"The client's ID there."`
	Secret    string `uri:"oauthClientSecret" doc:"The client's secret."`
	Scope     string `uri:"oauthScope" doc:"The scope to ask for."`
	Handler   string `uri:"additionalProperties.sasl.login.callback.handler.class" alias:"additionalProperties.sasl.client.callback.handler.class" doc:"No class is loaded. One of AWS's selects IAM."`

	Truststore         string `uri:"sslTruststoreLocation" doc:"The authorities to trust, in place of the system's: PEM, PKCS #12 or JKS."`
	TruststorePassword string `uri:"sslTruststorePassword" doc:"Its password."`
	Keystore           string `uri:"sslKeystoreLocation" doc:"The client's certificate and key, in one file of those kinds."`
	KeystorePassword   string `uri:"sslKeystorePassword" doc:"Its password."`
	KeyPassword        string `uri:"sslKeyPassword" doc:"The key's password in a JKS file, if that is another."`
	StoreType          string `uri:"sslKeystoreType" enum:"PEM,PKCS12,JKS" doc:"Makes no difference: the file's content decides."`
	TruststoreType     string `uri:"sslTruststoreType" enum:"PEM,PKCS12,JKS" doc:"Makes no difference either."`
	HostCheck          string `uri:"sslEndpointAlgorithm" enum:"https" doc:"The broker's name is always checked."`
}

const iamMechanism = "AWS_MSK_IAM"

// A jaasValue has either kind of quotes, or none.
const jaasValue = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+`

var (
	jaasEntry   = regexp.MustCompile(`(?is)^\s*(?:[\w.]*\.)?(\w+)LoginModule\s+(?:required|requisite|sufficient|optional)((?:\s+[\w.-]+\s*=\s*(?:` + jaasValue + `))*)\s*;?\s*$`)
	jaasSetting = regexp.MustCompile(`(?s)([\w.-]+)\s*=\s*(` + jaasValue + `)`)
	jaasEscape  = regexp.MustCompile(`(?s)\\(.)`)
)

// resolve returns l with what its JAAS entry says filled in, and that entry's settings.
func (l login) resolve() (login, map[string]string, error) {
	// A backslash at the end of a line comes from a properties file, with text that is pasted elsewhere.
	entry, settings := jaasEntry.FindStringSubmatch(strings.NewReplacer("\\\n", " ", " \\ ", " ").Replace(l.JAAS)), map[string]string{}
	if entry == nil && l.JAAS != "" { // it has a password, so it is not quoted
		return l, nil, errors.New(`saslJaasConfig: write one entry, as in PlainLoginModule required username="NAME" password="PASSWORD";`)
	} else if entry == nil {
		entry = make([]string, 3)
	}
	for _, setting := range jaasSetting.FindAllStringSubmatch(entry[2], -1) {
		value := setting[2]
		if value[0] == '"' || value[0] == '\'' {
			value = jaasEscape.ReplaceAllString(value[1:len(value)-1], "$1")
		}
		settings[setting[1]] = value
	}
	l.Username, l.Password = cmp.Or(l.Username, settings["username"]), cmp.Or(l.Password, settings["password"])
	// The second names are Strimzi's.
	l.Client, l.Secret = cmp.Or(l.Client, settings["clientId"], settings["oauth.client.id"]), cmp.Or(l.Secret, settings["clientSecret"], settings["oauth.client.secret"])
	l.TokenURL, l.Scope = cmp.Or(l.TokenURL, settings["oauth.token.endpoint.uri"]), cmp.Or(l.Scope, settings["scope"], settings["oauth.scope"])
	switch module := entry[1]; {
	case module == "IAM" || strings.HasPrefix(l.Handler, "software.amazon.msk."):
		l.Mechanism = iamMechanism
	case module == "OAuthBearer" || module == "" && l.Client != "":
		l.Mechanism = cmp.Or(l.Mechanism, sarama.SASLTypeOAuth)
	case module == "Scram" && !strings.HasPrefix(l.Mechanism, "SCRAM"):
		return l, nil, errors.New("ScramLoginModule needs saslMechanism SCRAM-SHA-256 or SCRAM-SHA-512")
	case module != "" && module != "Plain" && module != "Scram":
		return l, nil, fmt.Errorf("saslJaasConfig: %sLoginModule is not supported; use Plain, Scram, OAuthBearer or IAM", module)
	}
	return l, settings, nil
}

func (c *component) secure(config *sarama.Config, o cluster) error {
	l, settings, err := o.resolve()
	useTLS, logIn := strings.HasSuffix(l.Protocol, "SSL"), strings.HasPrefix(l.Protocol, "SASL")
	if err != nil {
		return err
	} else if l.Protocol == "" && l.Username+l.Mechanism+l.Truststore+l.Keystore != "" {
		return errors.New("a log-in or a store needs a securityProtocol, such as SASL_SSL")
	}
	if config.Net.TLS.Enable = config.Net.TLS.Enable || useTLS; useTLS {
		if config.Net.TLS.Config, err = l.tls(config.Net.TLS.Config, x509.NewCertPool()); err != nil {
			return err
		}
	}
	if !logIn {
		return nil
	}
	sasl := &config.Net.SASL
	sasl.Enable, sasl.Mechanism, sasl.User, sasl.Password = true, sarama.SASLMechanism(cmp.Or(l.Mechanism, sarama.SASLTypePlaintext)), l.Username, l.Password
	if l.Mechanism == sarama.SASLTypeOAuth || l.Mechanism == iamMechanism {
		sasl.Mechanism, sasl.Version = sarama.SASLTypeOAuth, sarama.SASLHandshakeV1 // which can log in again on a connection
		sasl.TokenProvider, err = c.tokensFor(o, l, settings)
		return err
	} else if l.Username == "" || l.Password == "" {
		return fmt.Errorf("securityProtocol %s needs saslUsername and saslPassword, or saslJaasConfig", l.Protocol)
	}
	hash := scram.SHA256
	if l.Mechanism == sarama.SASLTypeSCRAMSHA512 {
		hash = scram.SHA512
	}
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: hash} }
	return nil
}

// tls returns base with the stores. The truststore, if there is one, is added to roots.
func (l login) tls(base *tls.Config, roots *x509.CertPool) (*tls.Config, error) {
	config := cmp.Or(base.Clone(), &tls.Config{MinVersion: tls.VersionTLS12})
	if l.Truststore != "" {
		if err := keystore.Authorities(roots, l.Truststore, l.TruststorePassword); err != nil {
			return nil, fmt.Errorf("sslTruststoreLocation: %w", err)
		}
		config.RootCAs = roots
	}
	if l.Keystore == "" {
		return config, nil
	}
	// It is read for each connection, so that a certificate can be renewed in place.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		identity, err := keystore.Identity(l.Keystore, l.KeystorePassword, l.KeyPassword)
		if err != nil {
			return nil, fmt.Errorf("sslKeystoreLocation: %w", err)
		}
		return &identity, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

// webTLS is for the registry and the token endpoint, which often have a public certificate where the
// brokers have a private one.
func (l login) webTLS() (*tls.Config, error) {
	roots, _ := x509.SystemCertPool() // a system with none has just the truststore
	return l.tls(nil, cmp.Or(roots, x509.NewCertPool()))
}

type scramClient struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

func (c *scramClient) Begin(user, password, authorizationID string) error {
	client, err := c.hash.NewClient(user, password, authorizationID)
	if err != nil {
		return errors.New("the name or password has characters that SCRAM forbids") // the library's error quotes them
	}
	c.ClientConversation = client.NewConversation()
	return nil
}
