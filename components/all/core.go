//go:build sakia_core

package all

import (
	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/route"
)

// ofThisBuild returns Kafka without a schema registry or Amazon MSK's IAM authentication.
func ofThisBuild() []route.Component { return []route.Component{kafka.New()} }
