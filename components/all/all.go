// Package all lists every component, for the runner. A program that imports only the components it
// uses stays smaller.
package all

import (
	"io"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/components/controlbus"
	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/components/jsonvalidator"
	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/components/lake"
	"github.com/sakia-go/sakia/components/log"
	"github.com/sakia-go/sakia/components/master"
	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/components/rabbitmq"
	"github.com/sakia-go/sakia/components/seda"
	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/route"
)

// Components returns every component, with the given standard streams behind stream: URIs.
func Components(stdin io.Reader, stdout, stderr io.Writer) []route.Component {
	return []route.Component{
		amqp.New(), controlbus.New(), direct.New(), file.New(), jsonvalidator.New(), kafka.New(), lake.New(), log.New(), master.New(), mock.New(nil),
		rabbitmq.New(), seda.New(), store.New(), stream.New(stdin, stdout, stderr), timer.New(),
	}
}
