// Package mllp is the component for mllp:HOST:PORT, which receives and sends HL7 v2 messages.
//
// A message is acknowledged only once all that follows from it is safe, and a send returns once the
// receiver has accepted it. The bytes between the frame's marks are never changed. Start with [New].
package mllp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/sakia-go/sakia/route"
)

const startOfBlock, endOfBlock = '\x0b', '\x1c'

type options struct {
	Address  string        `uri:"hostname,path" doc:"HOST:PORT. A bare port listens on every address."`
	Port     string        `uri:"port" doc:"The port, if the host has none."`
	Connect  time.Duration `uri:"connectTimeout" default:"30s" doc:"How long a sender waits for a connection."`
	Receive  time.Duration `uri:"receiveTimeout" default:"15s" doc:"How long a sender waits for the acknowledgement, and a receiver for the rest of a message."`
	Idle     time.Duration `uri:"idleTimeout" doc:"A receiver closes a connection that is silent for this long. The default is never."`
	Senders  int           `uri:"maxConcurrentConsumers" default:"50" min:"1" doc:"Connections that a receiver serves at once. More are closed."`
	Required bool          `uri:"requireEndOfData" doc:"Makes no difference: a frame may end with or without its carriage return."`
}

// New returns the component for mllp: URIs.
func New() route.Component {
	return route.NewComponent("mllp", route.Endpoints[options]{
		Path: route.URLPath, // so that no message can choose the host
		From: func(_ *route.Scope, o options) (route.Source, error) { return receiver{&o}, o.check() },
		To:   func(_ *route.Scope, o options) (route.Processor, error) { return sender{&o}, o.check() },
	})
}

func (o *options) check() error {
	if o.Port != "" {
		o.Address = net.JoinHostPort(o.Address, o.Port)
	} else if !strings.Contains(o.Address, ":") {
		o.Address = ":" + o.Address
	}
	_, port, err := net.SplitHostPort(o.Address)
	if _, portErr := net.LookupPort("tcp", port); err != nil || portErr != nil || port == "" || strings.Trim(port, "0123456789") != "" {
		return errors.New("write mllp:HOST:PORT")
	}
	return nil
}

var errTooLarge = errors.New("the message is above the size limit")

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

// A segment's fields are numbered as HL7 has them.
type segment []string

// segmentOf returns the first of a name, or nil. A message starts with MSH, and its fourth byte is the separator.
func segmentOf(message, name string) segment {
	message = strings.TrimLeft(strings.TrimPrefix(message, "\ufeff"), "\r\n")
	if len(message) < 4 || !strings.HasPrefix(message, "MSH") {
		return nil
	}
	separator := message[3:4]
	for line := range strings.FieldsFuncSeq(message, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if rest, ok := strings.CutPrefix(line, name+separator); ok && name == "MSH" {
			return append(segment{name, separator}, strings.Split(rest, separator)...)
		} else if ok {
			return strings.Split(line, separator)
		}
	}
	return nil
}

func (s segment) field(n int) string {
	if n < len(s) {
		return s[n]
	}
	return ""
}

// component returns a part of a field of MSH, from 1 on.
func (s segment) component(field, n int) string {
	return segment(strings.Split(s.field(field), (s.field(2) + "^")[:1])).field(n - 1)
}
