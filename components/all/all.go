// Package all lists every component, for the runner. A program that imports only the components it
// uses stays smaller.
package all

import (
	"io"

	"github.com/sakia-go/sakia/components/amqp"
	"github.com/sakia-go/sakia/components/aws2eventbridge"
	"github.com/sakia-go/sakia/components/aws2firehose"
	"github.com/sakia-go/sakia/components/aws2s3"
	"github.com/sakia-go/sakia/components/aws2sns"
	"github.com/sakia-go/sakia/components/aws2sqs"
	"github.com/sakia-go/sakia/components/azureblob"
	"github.com/sakia-go/sakia/components/azureeventgrid"
	"github.com/sakia-go/sakia/components/azureservicebus"
	"github.com/sakia-go/sakia/components/controlbus"
	"github.com/sakia-go/sakia/components/cron"
	"github.com/sakia-go/sakia/components/direct"
	"github.com/sakia-go/sakia/components/exec"
	"github.com/sakia-go/sakia/components/file"
	"github.com/sakia-go/sakia/components/http"
	"github.com/sakia-go/sakia/components/jms"
	"github.com/sakia-go/sakia/components/jsonvalidator"
	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/components/kafka/mskiam"
	"github.com/sakia-go/sakia/components/lake"
	"github.com/sakia-go/sakia/components/log"
	"github.com/sakia-go/sakia/components/master"
	"github.com/sakia-go/sakia/components/micrometer"
	"github.com/sakia-go/sakia/components/mllp"
	"github.com/sakia-go/sakia/components/mock"
	"github.com/sakia-go/sakia/components/nats"
	"github.com/sakia-go/sakia/components/pahomqtt5"
	"github.com/sakia-go/sakia/components/platformhttp"
	"github.com/sakia-go/sakia/components/rabbitmq"
	"github.com/sakia-go/sakia/components/saga"
	"github.com/sakia-go/sakia/components/schematron"
	"github.com/sakia-go/sakia/components/seda"
	"github.com/sakia-go/sakia/components/sftp"
	"github.com/sakia-go/sakia/components/smtp"
	"github.com/sakia-go/sakia/components/sql"
	"github.com/sakia-go/sakia/components/store"
	"github.com/sakia-go/sakia/components/stream"
	"github.com/sakia-go/sakia/components/timer"
	"github.com/sakia-go/sakia/components/validator"
	"github.com/sakia-go/sakia/components/xslt"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema/registry"
)

// Components returns every component, with the given standard streams behind stream: URIs.
func Components(stdin io.Reader, stdout, stderr io.Writer) []route.Component {
	return []route.Component{
		amqp.New(), controlbus.New(), direct.New(), file.New(), jsonvalidator.New(), kafka.New(kafka.Registry(registry.Open), kafka.IAM(mskiam.Sign)),
		lake.New(), log.New(), master.New(), micrometer.New(), mock.New(nil),
		rabbitmq.New(), saga.New(), seda.New(), store.New(), stream.New(stdin, stdout, stderr), timer.New(),
		cron.New(), http.New(), http.NewSecure(), jms.New(), mllp.New(), platformhttp.New(), sql.New(),
		exec.New(), nats.New(), pahomqtt5.New(), sftp.New(), smtp.New(), smtp.NewSecure(), schematron.New(), validator.New(), xslt.New(),
		aws2eventbridge.New(), aws2firehose.New(), aws2s3.New(), aws2sns.New(), aws2sqs.New(), azureblob.New(), azureeventgrid.New(), azureservicebus.New(),
	}
}
