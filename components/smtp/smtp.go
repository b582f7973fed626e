// Package smtp is the component for smtp: and smtps: URIs, which send each message as a mail.
//
// A send returns once the server has accepted the mail. The URI sets the recipients, unless an option lets the
// message's headers set them. No other header of the message is copied into the mail. Start with [New] and [NewSecure].
package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"net/url"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/netx"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	server
	template
}

type server struct {
	Address  string        `uri:"host,path" doc:"Mail server, as HOST or HOST:PORT."`
	Port     int           `uri:"port" doc:"Server port, if the host does not include one. The default is 25 for smtp and 465 for smtps."`
	Username string        `uri:"username" doc:"User name for SMTP authentication. Authentication requires TLS."`
	Password string        `uri:"password" doc:"Password for SMTP authentication."`
	StartTLS bool          `uri:"mail.smtp.starttls.enable" default:"true" doc:"Upgrade an smtp connection to TLS if the server offers STARTTLS."`
	Required bool          `uri:"mail.smtp.starttls.required" doc:"Send nothing unless the connection is upgraded with STARTTLS. Setting username has the same effect."`
	Auth     bool          `uri:"mail.smtp.auth" doc:"Makes no difference: Sakia authenticates whenever username is set. Accepted for compatibility with Camel."`
	Timeout  time.Duration `uri:"connectionTimeout" default:"30s" doc:"Time limit for connecting, and for sending each mail."`
	web.TLS
	secure bool
}

// New returns the component for smtp: URIs.
func New() route.Component { return newComponent("smtp", 25) }

// NewSecure returns the component for smtps: URIs, which use TLS from the start.
func NewSecure() route.Component { return newComponent("smtps", 465) }

func newComponent(scheme string, port int) route.Component {
	return route.NewComponent(scheme, route.Endpoints[options]{Path: route.URLPath, To: func(_ *route.Scope, o options) (route.Processor, error) {
		u, err := url.Parse("//" + o.Address)
		if err != nil || u.Hostname() == "" || u.Path != "" && u.Path != "/" {
			return nil, fmt.Errorf("write %s:HOST:PORT", scheme)
		}
		given, _ := strconv.Atoi(u.Port())
		o.Address, o.Port, o.Username, o.secure = u.Hostname(), cmp.Or(given, o.Port, port), cmp.Or(o.Username, u.User.Username()), scheme == "smtps"
		if !o.secure && !o.StartTLS && (o.Required || o.Username != "") {
			return nil, errors.New("username and mail.smtp.starttls.required need mail.smtp.starttls.enable")
		}
		_, err = o.client(nil)
		return sink{&o}, errors.Join(err, o.check())
	}})
}

type sink struct{ *options }

func (s sink) Process(ctx context.Context, ex *route.Exchange) error {
	m, err := s.compose(ex)
	if err != nil {
		return route.Permanent(err)
	}
	return batch.Write(ctx, ex, s.server, m, ex.Size(), func() batch.Sink[*mail.Msg] {
		return batch.Sink[*mail.Msg]{Subject: "smtp:" + s.Address, MostItems: 20, Commit: s.send}
	})
}

// client returns a mail client that gets its connection from dial.
func (s server) client(dial func(*tls.Config) (net.Conn, error)) (*mail.Client, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	config.ServerName = s.Address
	policy := mail.TLSOpportunistic
	if s.secure || !s.StartTLS {
		policy = mail.NoTLS
	} else if s.Required || s.Username != "" {
		policy = mail.TLSMandatory
	}
	options := []mail.Option{
		mail.WithPort(s.Port), mail.WithTimeout(s.Timeout), mail.WithTLSConfig(config), mail.WithTLSPolicy(policy),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return dial(config) }),
	}
	if s.Username != "" {
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5), mail.WithUsername(s.Username), mail.WithPassword(s.Password))
	}
	return mail.NewClient(s.Address, options...)
}

// send delivers a batch of mails. It opens a new connection for each batch, because servers close idle connections.
func (s server) send(scope context.Context, _ *route.Scope, all []*mail.Msg) error {
	ctx, hangUp := context.WithCancel(scope)
	defer hangUp()
	client, err := s.client(func(config *tls.Config) (net.Conn, error) {
		conn, err := netx.Dial(ctx, (&net.Dialer{Timeout: s.Timeout}).DialContext, "tcp", net.JoinHostPort(s.Address, strconv.Itoa(s.Port)))
		if err == nil && s.secure {
			conn = tls.Client(conn, config)
		}
		return conn, err
	})
	if err == nil {
		err = client.DialWithContext(ctx)
	}
	if answer, ok := errors.AsType[*textproto.Error](err); ok && answer.Code >= 500 {
		return batch.Refused(fmt.Errorf("the server refuses the connection or the credentials with %d", answer.Code))
	} else if err != nil {
		return err
	}
	defer client.Close()
	each := make(batch.Each, len(all))
	var transient error // after a transient error nothing more is sent, so that mails stay in order
	for i, m := range all {
		if each[i] = transient; transient == nil {
			if each[i] = outcome(m, client.Send(m)); !route.IsPermanent(each[i]) && !batch.IsRefused(each[i]) {
				transient = each[i]
			}
		}
	}
	return each
}

// outcome classifies the result of sending m. The error omits the server's own text, which may quote an address.
func outcome(m *mail.Msg, err error) error {
	e, ok := errors.AsType[*mail.SendError](err)
	switch {
	case m.IsDelivered():
		return nil
	case !ok:
		return err
	case e.ErrorCode() == 0:
		return fmt.Errorf("the connection has failed while %s", e.Reason)
	}
	err = fmt.Errorf("the server answers %d while %s", e.ErrorCode(), e.Reason)
	if e.ErrorCode() < 500 {
		return err
	} else if e.Reason == mail.ErrSMTPMailFrom || e.ErrorCode() == 530 { // the sender is refused, or authentication is required
		return batch.Refused(err)
	}
	return route.Permanent(err)
}
