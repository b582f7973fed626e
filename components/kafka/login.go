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

// A login contains the authentication and TLS options.
type login struct {
	Protocol  string `uri:"securityProtocol" enum:"PLAINTEXT,SSL,SASL_PLAINTEXT,SASL_SSL" doc:"Whether connections use TLS, SASL authentication, both or neither."`
	Mechanism string `uri:"saslMechanism" enum:"PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,AWS_MSK_IAM" doc:"SASL mechanism. By default it is inferred from the other options."`
	JAAS      string `uri:"saslJaasConfig" doc:"JAAS login module and its settings, in the Java client's syntax. Separate options, such as saslUsername, override its settings."`
	Username  string `uri:"saslUsername" doc:"User name for SASL PLAIN or SCRAM."`
	Password  string `uri:"saslPassword" doc:"Password for SASL PLAIN or SCRAM."`
	TokenURL  string `uri:"oauthTokenEndpointUri" alias:"additionalProperties.sasl.oauthbearer.token.endpoint.url" doc:"URL from which OAUTHBEARER gets its tokens, using the client credentials grant."`
	Client    string `uri:"oauthClientId" doc:"OAuth client ID for the token endpoint."`
	Secret    string `uri:"oauthClientSecret" doc:"OAuth client secret for the token endpoint."`
	Scope     string `uri:"oauthScope" doc:"OAuth scope to request from the token endpoint."`
	Handler   string `uri:"additionalProperties.sasl.login.callback.handler.class" alias:"additionalProperties.sasl.client.callback.handler.class" doc:"Java callback handler class. No class is loaded, but a name that starts with software.amazon.msk. selects IAM authentication."`

	Truststore         string `uri:"sslTruststoreLocation" doc:"File of certificate authorities to trust instead of the system's, in PEM, PKCS #12 or JKS format."`
	TruststorePassword string `uri:"sslTruststorePassword" doc:"Password of the truststore."`
	Keystore           string `uri:"sslKeystoreLocation" doc:"File that contains the client's certificate and private key, in PEM, PKCS #12 or JKS format."`
	KeystorePassword   string `uri:"sslKeystorePassword" doc:"Password of the keystore."`
	KeyPassword        string `uri:"sslKeyPassword" doc:"Password of the private key in a JKS keystore, if it differs from the keystore's password."`
	StoreType          string `uri:"sslKeystoreType" enum:"PEM,PKCS12,JKS" doc:"Makes no difference: the keystore's format is detected from its content."`
	TruststoreType     string `uri:"sslTruststoreType" enum:"PEM,PKCS12,JKS" doc:"Makes no difference: the truststore's format is detected from its content."`
	HostCheck          string `uri:"sslEndpointAlgorithm" enum:"https" doc:"Host name verification, which is always on: the broker's certificate must match its name."`
}

const iamMechanism = "AWS_MSK_IAM"

// jaasValue matches a value in double quotes, in single quotes or without quotes.
const jaasValue = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+`

var (
	jaasEntry   = regexp.MustCompile(`(?is)^\s*(?:[\w.]*\.)?(\w+)LoginModule\s+(?:required|requisite|sufficient|optional)((?:\s+[\w.-]+\s*=\s*(?:` + jaasValue + `))*)\s*;?\s*$`)
	jaasSetting = regexp.MustCompile(`(?s)([\w.-]+)\s*=\s*(` + jaasValue + `)`)
	jaasEscape  = regexp.MustCompile(`(?s)\\(.)`)
)

// resolve returns l with its empty fields filled in from the JAAS entry. It also returns all settings of that entry.
func (l login) resolve() (login, map[string]string, error) {
	// Text that was pasted from a properties file may still contain its line-continuation backslashes.
	entry, settings := jaasEntry.FindStringSubmatch(strings.NewReplacer("\\\n", " ", " \\ ", " ").Replace(l.JAAS)), map[string]string{}
	if entry == nil && l.JAAS != "" { // the error does not quote the entry, which contains a password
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
	// The oauth.* names are Strimzi's.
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
		return errors.New("SASL credentials, a keystore or a truststore need a securityProtocol, such as SASL_SSL")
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
		sasl.Mechanism, sasl.Version = sarama.SASLTypeOAuth, sarama.SASLHandshakeV1 // V1 supports re-authentication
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

// tls returns a copy of base that uses the keystore and the truststore. The truststore's certificates are added to
// roots.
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
	// Read the keystore for each connection, so that a certificate can be renewed without a restart.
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

// webTLS returns the TLS settings for the schema registry and the token endpoint. It trusts the system's roots as well
// as the truststore, because those servers often have a public certificate even when the brokers do not.
func (l login) webTLS() (*tls.Config, error) {
	roots, _ := x509.SystemCertPool() // without system roots, only the truststore is used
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
