// Package mllp is the component for mllp:HOST:PORT, which receives and sends HL7 v2 messages.
//
// A received message is acknowledged only once everything that it caused is safe. A send returns once the receiver has
// accepted the message. The bytes of a message are not changed. Start with [New].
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
	Address  string         `uri:"hostname,path" doc:"Address to listen on or send to, as HOST:PORT. With only a port, a receiver listens on every interface."`
	Port     string         `uri:"port" doc:"Port, if the hostname does not include one."`
	Connect  time.Duration  `uri:"connectTimeout" default:"30s" doc:"How long a sender waits for a connection."`
	Receive  time.Duration  `uri:"receiveTimeout" default:"15s" doc:"How long a sender waits for the acknowledgement, and how long a receiver waits for the rest of a message that has started to arrive."`
	Idle     time.Duration  `uri:"idleTimeout" doc:"A receiver closes a connection that has been idle for this long. By default, idle connections stay open."`
	Senders  int            `uri:"maxConcurrentConsumers" default:"50" min:"1" doc:"Maximum number of connections that a receiver serves concurrently. Further connections are closed immediately."`
	AutoAck  bool           `uri:"autoAck" default:"true" doc:"Acknowledge messages automatically. If false, a receiver sends only the acknowledgements that the route asks for."`
	Charset  textio.Charset `uri:"charsetName" doc:"Charset that a receiver decodes messages with, overriding MSH-18, or that a sender encodes them in."`
	SSL      bool           `uri:"ssl" doc:"Use TLS. Setting caFile, certFile or keyFile also turns on TLS."`
	Required bool           `uri:"requireEndOfData" doc:"Makes no difference: a frame is accepted with or without its final carriage return. Accepted for compatibility with Camel."`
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

// check normalises the address and returns the TLS configuration, which is nil if TLS is off.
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

// readFrame skips any bytes before the next frame, calls begun when the frame starts, and returns the frame's content.
// If the frame is above limit, readFrame consumes all of it and returns its beginning with errTooLarge.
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
		if start := bytes.LastIndexByte(part, startOfBlock); start >= 0 { // the sender abandoned the previous frame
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
