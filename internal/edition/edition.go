// Package edition tells the two builds of Sakia apart. The full build is the default. The core build, which the tag sakia_core
// selects, is smaller because it leaves out the cloud SDKs and several other libraries.
//
// The files that link those libraries have the build constraint !sakia_core. This package provides the error for whatever
// the core build lacks, so that it is not mistaken for a typing error.
package edition

import (
	"fmt"
	"slices"
)

// fullOnly lists the schemes of components/all/full.go, with their aliases.
var fullOnly = []string{
	"aws2-eventbridge", "aws2-kinesis-firehose", "aws2-s3", "aws2-sns", "aws2-sqs", "azure-eventgrid", "azure-servicebus", "azure-storage-blob",
	"activemq", "jms", "lake", "nats", "paho-mqtt5", "sftp", "smtp", "smtps",
}

// Lacks returns the error for a feature that only the full build has. In the full build it returns nil.
func Lacks(feature string) error {
	if !Core {
		return nil
	}
	return fmt.Errorf("%s is not in this core build of Sakia; use the full build, which is built without the tag sakia_core", feature)
}

// LacksScheme is [Lacks] for an unknown scheme. It returns nil if the full build does not have that scheme either.
func LacksScheme(scheme string) error {
	if !slices.Contains(fullOnly, scheme) {
		return nil
	}
	return Lacks("the scheme " + scheme)
}
