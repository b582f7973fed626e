//go:build !sakia_core

package all

import (
	"github.com/sakia-go/sakia/components/aws2eventbridge"
	"github.com/sakia-go/sakia/components/aws2firehose"
	"github.com/sakia-go/sakia/components/aws2s3"
	"github.com/sakia-go/sakia/components/aws2sns"
	"github.com/sakia-go/sakia/components/aws2sqs"
	"github.com/sakia-go/sakia/components/azureblob"
	"github.com/sakia-go/sakia/components/azureeventgrid"
	"github.com/sakia-go/sakia/components/azureservicebus"
	"github.com/sakia-go/sakia/components/jms"
	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/components/kafka/mskiam"
	"github.com/sakia-go/sakia/components/lake"
	"github.com/sakia-go/sakia/components/nats"
	"github.com/sakia-go/sakia/components/pahomqtt5"
	"github.com/sakia-go/sakia/components/sftp"
	"github.com/sakia-go/sakia/components/smtp"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema/registry"
)

// ofThisBuild returns Kafka with all its extensions, and the components that the core build leaves out. Package edition lists
// their schemes for the core build's errors.
func ofThisBuild() []route.Component {
	return []route.Component{
		kafka.New(kafka.Registry(registry.Open), kafka.IAM(mskiam.Sign)),
		aws2eventbridge.New(), aws2firehose.New(), aws2s3.New(), aws2sns.New(), aws2sqs.New(), azureblob.New(), azureeventgrid.New(), azureservicebus.New(),
		jms.New(), lake.New(), nats.New(), pahomqtt5.New(), sftp.New(), smtp.New(), smtp.NewSecure(),
	}
}
