package yaml

import (
	"errors"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
)

// alternatives maps the most common unsupported Camel features to what the error message recommends instead.
var alternatives = func() map[string]string {
	all := map[string]string{}
	for instead, names := range map[string]string{
		"process, with a Go processor":               "script policy pausable resumable onPrepare onPrepareFailureRef onRedeliveryRef onExceptionOccurredRef",
		"expr or simple":                             "groovy java joor js jactl python mvel ognl spel csimple wasm ref",
		"circuitBreaker":                             "hystrix",
		"the control bus, or cron:":                  "routePolicyRef routePolicy",
		"validate, unmarshal and marshal":            "inputType outputType",
		"jq or expr":                                 "datasonnet",
		"xpath":                                      "xquery",
		"tokenize with xml: true":                    "xtokenize",
		"parallelProcessing or threads":              "executorService executorServiceRef timeoutCheckerExecutorService",
		"the options inline, instead of a reference": "redeliveryPolicyRef errorHandlerRef refErrorHandler configuration dataFormats",
		"a routeConfiguration, the file's top level, or a route's own steps": "onException onCompletion intercept interceptFrom interceptSendToEndpoint",
		"a sort key that is in the order you want":                           "comparator",
		"aggregationStrategy":                                          "strategyRef",
		"a name from Runner.Strategies":                                "aggregationStrategyMethodName",
		"json, xml, csv, hl7, edifact, x12, avro, protobuf or zipFile": "jaxb bindy yaml smooks zipDeflater custom",
		"no class, since the body is unmarshalled to maps and lists":   "unmarshalType collectionType jsonView",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = instead
		}
	}
	return all
}()

func unknown(kind, name string, valid []string) error {
	if other, ok := alternatives[option.CamelCase(name)]; ok {
		return errors.New(name + " is not supported; use " + other)
	}
	return option.Unknown(kind, name, valid)
}
