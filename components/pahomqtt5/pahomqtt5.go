// Package pahomqtt5 is the component for paho-mqtt5: URIs, on any broker that speaks MQTT 5.
//
// A route reads through a session that outlasts its connection, and acknowledges a message once it is safe. A send returns
// once the broker has the message. Headers travel as user properties. Start with [New].
package pahomqtt5

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/netx"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Topic    string `uri:"topic,path" doc:"Topic to write, or a filter to read, such as sensors/+/temperature or $share/GROUP/orders."`
	QoS      int    `uri:"qos" default:"2" enum:"0,1,2" doc:"Quality of service. With 0 nothing is acknowledged, and messages can be lost."`
	Retained bool   `uri:"retained" doc:"Publish retained messages: the broker keeps a topic's last message for new subscribers."`
	Clean    bool   `uri:"cleanStart" doc:"Discard the source's session, including its queued messages, each time the source connects."`
	Expiry   int    `uri:"sessionExpiryInterval" default:"604800" doc:"How many seconds the broker keeps the session of a disconnected source."`
	InFlight int    `uri:"inFlight" alias:"receiveMaximum" default:"200" min:"1" doc:"Maximum number of unfinished messages."`
	broker
}

type broker struct {
	URL       string `uri:"brokerUrl" env:"MQTT_URL" default:"tcp://localhost:1883" doc:"URL of the broker, as tcp://host:port, or ssl://host:port for TLS. mqtt:// and mqtts:// are synonyms for these schemes."`
	ClientID  string `uri:"clientId" doc:"Client ID, which identifies the session. Each instance needs its own. The default is sakia.ROUTE for a source, and a random ID for a sink."`
	Username  string `uri:"userName" doc:"User name for the broker."`
	Password  string `uri:"password" doc:"Password for the broker."`
	KeepAlive int    `uri:"keepAliveInterval" default:"60" min:"1" doc:"Seconds of inactivity after which the client pings the broker."`
	Timeout   int    `uri:"connectionTimeout" default:"30" min:"1" doc:"Seconds to wait for a connection, and for each response from the broker."`
	web.TLS
	secure bool
}

// New returns the component for paho-mqtt5: URIs.
func New() route.Component {
	return route.NewComponent("paho-mqtt5", route.Endpoints[options]{
		From: func(s *route.Scope, o options) (route.Source, error) {
			o.ClientID = cmp.Or(o.ClientID, "sakia."+s.RouteID())
			return source{&o}, o.check()
		},
		Observe: func(_ *route.Scope, o options, subscription string) (route.Source, error) {
			if o.ClientID = subscription; strings.HasPrefix(o.Topic, "$share/") {
				return nil, errors.New("a shared subscription would take messages from its other members; tap the topic itself")
			}
			return source{&o}, o.check()
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			if strings.ContainsAny(o.Topic, "+#") || !isText(o.Topic) {
				return nil, errors.New("a topic that is written to cannot have +, # or a control character")
			}
			return sink{&o}, o.check()
		},
	})
}

func (b *broker) check() error {
	u, err := url.Parse(b.URL)
	if err != nil || u.Hostname() == "" || !slices.Contains(strings.Fields("tcp mqtt ssl tls mqtts"), u.Scheme) {
		return errors.New("brokerUrl must be a URL such as tcp://host:1883 or ssl://host:8883")
	}
	password, _ := u.User.Password()
	b.Username, b.Password, b.secure = cmp.Or(b.Username, u.User.Username()), cmp.Or(b.Password, password), u.Scheme != "tcp" && u.Scheme != "mqtt"
	if !b.secure && b.TLS != (web.TLS{}) {
		return errors.New("caFile, certFile and keyFile need a brokerUrl with ssl://")
	}
	b.URL = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[bool]string{false: "1883", true: "8883"}[b.secure]))
	_, err = b.Config()
	return err
}

// connect returns a client whose connection closes when life ends.
func (b *broker) connect(ctx, life context.Context, config paho.ClientConfig, hello paho.Connect) (*paho.Client, *paho.Connack, error) {
	patience := time.Duration(b.Timeout) * time.Second
	dialer := &net.Dialer{Timeout: patience}
	dial := dialer.DialContext
	if b.secure {
		secure, err := b.Config()
		if err != nil {
			return nil, nil, err
		}
		dial = (&tls.Dialer{NetDialer: dialer, Config: secure}).DialContext
	}
	conn, err := netx.Dial(life, func(_ context.Context, network, address string) (net.Conn, error) { return dial(ctx, network, address) }, "tcp", b.URL)
	if err != nil {
		return nil, nil, err
	}
	config.Conn, config.PacketTimeout = packets.NewThreadSafeConn(conn), patience
	hello.ClientID, hello.KeepAlive = b.ClientID, uint16(min(b.KeepAlive, 1<<16-1))
	hello.Username, hello.UsernameFlag, hello.Password, hello.PasswordFlag = b.Username, b.Username != "", []byte(b.Password), b.Password != ""
	client := paho.NewClient(config)
	answer, err := client.Connect(ctx, &hello)
	if err != nil && answer != nil {
		if err = fmt.Errorf("the broker refuses the connection: %s", reason((&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())); answer.ReasonCode <= 0x87 {
			err = batch.Refused(err) // higher codes, such as "server busy", are retried
		}
	}
	return client, answer, err
}

// reason shortens one of the library's explanations to the code's name.
func reason(text string) string {
	name, _, _ := strings.Cut(text, " - ")
	return name
}
