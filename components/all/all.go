// Package all lists every component, for the runner. A program that imports only the components it
// uses stays smaller.
package all

import (
	"io"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/components/controlbus"
	"github.com/sakia-go/sakia/components/cron"
	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/components/exec"
	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/components/http"
	"github.com/sakia-go/sakia/components/jsonvalidator"
	"github.com/sakia-go/sakia/components/log"
	"github.com/sakia-go/sakia/components/master"
	"github.com/sakia-go/sakia/components/micrometer"
	"github.com/sakia-go/sakia/components/mllp"
	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/components/platformhttp"
	"github.com/sakia-go/sakia/components/rabbitmq"
	"github.com/sakia-go/sakia/components/saga"
	"github.com/sakia-go/sakia/components/schematron"
	"github.com/sakia-go/sakia/components/seda"
	"github.com/sakia-go/sakia/components/sql"
	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/components/validator"
	"github.com/sakia-go/sakia/components/xslt"
	"github.com/sakia-go/sakia/route"
)

// Components returns every component, with the given standard streams behind stream: URIs. Under the build tag sakia_core,
// it leaves out the components that only the full build has.
func Components(stdin io.Reader, stdout, stderr io.Writer) []route.Component {
	return append(ofThisBuild(),
		amqp.New(), controlbus.New(), cron.New(), direct.New(), exec.New(), file.New(), http.New(), http.NewSecure(), jsonvalidator.New(),
		log.New(), master.New(), micrometer.New(), mllp.New(), mock.New(nil), platformhttp.New(), rabbitmq.New(), saga.New(), schematron.New(),
		seda.New(), sql.New(), store.New(), stream.New(stdin, stdout, stderr), timer.New(), validator.New(), xslt.New(),
	)
}
