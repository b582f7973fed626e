// Package mllp is the component for mllp:HOST:PORT, which receives and sends HL7 v2 messages.
//
// A message is acknowledged only once all that follows from it is safe, and a send returns once the
// receiver has accepted it. The bytes of a message stay as they came. Start with [New].
package mllp

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

const startOfBlock, endOfBlock = '\x0b', '\x1c'

type options struct {
	Address  string         `uri:"hostname,path" doc:"HOST:PORT. A bare port listens on every address."`
	Port     string         `uri:"port" doc:"The port, if the host has none."`
	Connect  time.Duration  `uri:"connectTimeout" default:"30s" doc:"How long a sender waits for a connection."`
	Receive  time.Duration  `uri:"receiveTimeout" default:"15s" doc:"How long a sender waits for the acknowledgement, and a receiver for the rest of a message."`
	Idle     time.Duration  `uri:"idleTimeout" doc:"A receiver closes a connection that is silent for this long. The default is never."`
	Senders  int            `uri:"maxConcurrentConsumers" default:"50" min:"1" doc:"Connections that a receiver serves at once. More are closed."`
	AutoAck  bool           `uri:"autoAck" default:"true" doc:"If false, a receiver sends only the acknowledgements that the route asks for."`
	Charset  textio.Charset `uri:"charsetName" doc:"Charset that a receiver reads, whatever MSH-18 says, or that a sender writes."`
	SSL      bool           `uri:"ssl" doc:"Use TLS. Giving one of the files below does so too."`
	Required bool           `uri:"requireEndOfData" doc:"Makes no difference: a frame may end with or without its carriage return."`
	web.TLS
}

// New returns the component for mllp: URIs.
func New() route.Component {
	return route.NewComponent("mllp", route.Endpoints[options]{
		Path: route.URLPath, // so that no message can choose the host
		From: func(_ *route.Scope, o options) (route.Source, error) {
			config, err := o.check()
			if err == nil && config != nil && o.Cert == "" {
				err = errors.New("a receiver with TLS needs certFile and keyFile")
			}
			return receiver{&o, config}, err
		},
		To: func(_ *route.Scope, o options) (route.Processor, error) {
			config, err := o.check()
			return sender{&o, config}, err
		},
	})
}

// check completes the address, and returns the settings for TLS, or nil.
func (o *options) check() (*tls.Config, error) {
	if o.Port != "" {
		o.Address = net.JoinHostPort(o.Address, o.Port)
	} else if !strings.Contains(o.Address, ":") {
		o.Address = ":" + o.Address
	}
	_, port, err := net.SplitHostPort(o.Address)
	if _, portErr := net.LookupPort("tcp", port); err != nil || portErr != nil || port == "" || strings.Trim(port, "0123456789") != "" {
		return nil, errors.New("write mllp:HOST:PORT")
	} else if !o.SSL && o.TLS == (web.TLS{}) {
		return nil, nil
	}
	return o.Config()
}

var (
	errTooLarge = errors.New("the message is above the size limit")
	errNotHL7   = errors.New("the message does not start with an MSH, BHS or FHS segment")
)

// readFrame passes over what precedes a frame, calls begun, and returns its content. Of one that is too
// large it returns the start, having read the rest.
func readFrame(in *bufio.Reader, limit int, begun func()) (content []byte, err error) {
	for b := byte(0); b != startOfBlock; {
		if b, err = in.ReadByte(); err != nil {
			return nil, err
		}
	}
	begun()
	for {
		part, err := in.ReadSlice(endOfBlock)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if start := bytes.LastIndexByte(part, startOfBlock); start >= 0 { // the sender has given the last one up
			content, part = nil, part[start+1:]
		}
		if len(content) <= limit {
			content = append(content, bytes.TrimSuffix(part, []byte{endOfBlock})...)
		}
		if err == nil && len(content) > limit {
			return content, errTooLarge
		} else if err == nil {
			return content, nil
		}
	}
}

func frame(text string) []byte { return fmt.Appendf(nil, "%c%s%c\r", startOfBlock, text, endOfBlock) }
