package java

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// The classes that Camel's own steps throw.
const (
	Runtime          = "java.lang.RuntimeException"
	IllegalArgument  = "java.lang.IllegalArgumentException"
	IO               = "java.io.IOException"
	CamelExchange    = camel + "CamelExchangeException"
	ExchangeTimedOut = camel + "ExchangeTimedOutException"
	TypeConversion   = camel + "TypeConversionException"
	InvalidPayload   = camel + "InvalidPayloadException"
	Validation       = camel + "ValidationException"
	Predicate        = camel + "support.processor.PredicateValidationException"
	Rollback         = camel + "RollbackExchangeException"
	Throttled        = camel + "processor.ThrottlerRejectedExecutionException"
	ClosedKey        = camel + "processor.aggregate.ClosedCorrelationKeyException"
	Rejected         = camel + "processor.resequencer.MessageRejectedException"
	NoMessageID      = camel + "processor.idempotent.NoMessageIdException"
	BeanExpression   = camel + "language.bean.RuntimeBeanExpressionException"
	JSONParse        = "com.fasterxml.jackson.core.JsonParseException"
	JSONValidation   = camel + "component.jsonvalidator.JsonValidationException"
	PathNotFound     = "com.jayway.jsonpath.PathNotFoundException"
	SAXParse         = "org.xml.sax.SAXParseException"
	HTTPFailed       = camel + "http.base.HttpOperationFailedException"
	MLLPError        = camel + "component.mllp.MllpApplicationErrorAcknowledgementException"
	MLLPReject       = camel + "component.mllp.MllpApplicationRejectAcknowledgementException"
	HL7              = "ca.uhn.hl7v2.HL7Exception"
	SchemaValidation = camel + "support.processor.validation.SchemaValidationException"
	Schematron       = camel + "component.schematron.exception.SchematronValidationException"
	Transformer      = "javax.xml.transform.TransformerException"
	Exec             = camel + "component.exec.ExecException"
	SQL              = "java.sql.SQLException"
	SQLConstraint    = "java.sql.SQLIntegrityConstraintViolationException"
	Timeout          = "java.util.concurrent.TimeoutException"
	CallNotAllowed   = "io.github.resilience4j.circuitbreaker.CallNotPermittedException"

	camel = "org.apache.camel."
)

// family maps each exception class to its direct subclasses. A name without a dot is in java.lang, and a name that
// starts with a dot is in org.apache.camel.
var family = map[string]string{
	"Throwable": "Exception Error",
	"Error":     "AssertionError OutOfMemoryError StackOverflowError",
	"Exception": "RuntimeException InterruptedException ReflectiveOperationException CloneNotSupportedException " + IO +
		" .CamelException .component.mllp.MllpException java.sql.SQLException java.text.ParseException java.net.URISyntaxException " + Timeout +
		" java.util.concurrent.ExecutionException org.xml.sax.SAXException java.security.GeneralSecurityException jakarta.jms.JMSException " +
		HL7 + " " + Transformer,
	"ReflectiveOperationException": "ClassNotFoundException IllegalAccessException NoSuchMethodException NoSuchFieldException",
	"RuntimeException": "IllegalArgumentException IllegalStateException NullPointerException ArithmeticException ClassCastException " +
		"UnsupportedOperationException IndexOutOfBoundsException SecurityException java.io.UncheckedIOException java.time.DateTimeException " +
		"java.util.NoSuchElementException java.util.ConcurrentModificationException java.util.concurrent.RejectedExecutionException " +
		".RuntimeCamelException org.apache.kafka.common.KafkaException " + PathNotFound + " " + CallNotAllowed + " " + Schematron + " " + Exec,
	"IllegalArgumentException":  "NumberFormatException java.util.regex.PatternSyntaxException",
	"IllegalStateException":     "java.util.concurrent.CancellationException",
	"IndexOutOfBoundsException": "ArrayIndexOutOfBoundsException StringIndexOutOfBoundsException",
	IO: "java.io.FileNotFoundException java.io.EOFException java.io.InterruptedIOException java.io.UnsupportedEncodingException " +
		"java.net.SocketException java.net.UnknownHostException java.net.MalformedURLException java.nio.file.FileSystemException " +
		"java.util.zip.ZipException javax.net.ssl.SSLException com.fasterxml.jackson.core.JacksonException",
	"java.io.InterruptedIOException":                     "java.net.SocketTimeoutException",
	"java.net.SocketException":                           "java.net.ConnectException java.net.BindException java.net.NoRouteToHostException",
	"java.nio.file.FileSystemException":                  "java.nio.file.NoSuchFileException java.nio.file.AccessDeniedException",
	"java.sql.SQLException":                              "java.sql.SQLTimeoutException java.sql.SQLIntegrityConstraintViolationException",
	"java.time.DateTimeException":                        "java.time.format.DateTimeParseException",
	"java.util.concurrent.RejectedExecutionException":    Throttled,
	"org.xml.sax.SAXException":                           SAXParse,
	"com.fasterxml.jackson.core.JacksonException":        "com.fasterxml.jackson.core.JsonProcessingException",
	"com.fasterxml.jackson.core.JsonProcessingException": JSONParse + " com.fasterxml.jackson.databind.JsonMappingException",
	".CamelException":                                    ".CamelExchangeException .NoTypeConversionAvailableException " + HTTPFailed,
	".component.mllp.MllpException":                      MLLPError + " " + MLLPReject,
	".CamelExchangeException": ".ValidationException .InvalidPayloadException .RollbackExchangeException .ExchangeTimedOutException " +
		".NoSuchHeaderException .NoSuchPropertyException .component.direct.DirectConsumerNotAvailableException " + ClosedKey,
	".ValidationException": Predicate + " " + JSONValidation + " " + SchemaValidation,
	".RuntimeCamelException": ".TypeConversionException .NoSuchEndpointException .ResolveEndpointFailedException .RuntimeExchangeException " +
		".ExpressionEvaluationException " + BeanExpression,
	".RuntimeExchangeException": ".CamelExecutionException " + Rejected + " " + NoMessageID,
}

var superclass = func() map[string]string {
	qualify := func(name string) string {
		if rest, ok := strings.CutPrefix(name, "."); ok {
			return camel + rest
		} else if !strings.Contains(name, ".") {
			return "java.lang." + name
		}
		return name
	}
	parents := map[string]string{"java.lang.Throwable": ""}
	for parent, children := range family {
		for child := range strings.FieldsSeq(children) {
			parents[qualify(child)] = qualify(parent)
		}
	}
	return parents
}()

// CheckClass returns an error unless name is an exception class that this package knows.
func CheckClass(name string) error {
	if _, ok := superclass[name]; ok {
		return nil
	}
	names := slices.Sorted(maps.Keys(superclass))
	near := option.Nearest(name, names)
	if i := slices.IndexFunc(names, func(full string) bool { return strings.HasSuffix(full, "."+name) }); i >= 0 {
		near = names[i]
	}
	if near != "" {
		return fmt.Errorf("unknown exception %q; did you mean %q?", name, near)
	}
	return fmt.Errorf("%s is not one of Java's or Camel's common exceptions; use one that it extends, such as %s, and tell them apart with onWhen", name, Runtime)
}

// Exception is an error with the class that it would have in Java.
type Exception struct {
	Class string
	Err   error
	// Fields holds the values that the Java class has getters for, such as statusCode.
	Fields map[string]any
}

func (e *Exception) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Exception) Unwrap() error { return e.Err }

// ExceptionFields are the keys that [Exception.Fields] may contain.
var ExceptionFields = strings.Fields("statusCode statusText httpResponseCode httpResponseStatus responseBody responseHeaders redirectError redirectLocation uri")

// Field returns a field of err or of the nearest cause that has it, or nil.
func Field(err error, name string) any {
	for e := (*Exception)(nil); errors.As(err, &e); err = e.Err {
		if v, ok := e.Fields[name]; ok {
			return v
		}
	}
	return nil
}

// Raise wraps err in an [Exception] of the given class, and marks it as a permanent failure.
func Raise(class string, err error) error { return route.Permanent(&Exception{Class: class, Err: err}) }

// Classes returns the Java class of err, followed by the classes of its causes. An error that has no class gets the
// closest equivalent, or RuntimeException.
func Classes(err error) (classes []string) {
	for cause := err; ; {
		e, ok := errors.AsType[*Exception](cause)
		if !ok {
			break
		}
		classes, cause = append(classes, e.Class), e.Err
	}
	switch {
	case classes != nil:
		return classes
	case errors.Is(err, route.ErrNoSuchEndpoint):
		return []string{camel + "NoSuchEndpointException"}
	case errors.Is(err, route.ErrNoAnswer):
		return []string{"java.net.ConnectException"}
	case errors.Is(err, fs.ErrNotExist):
		return []string{"java.io.FileNotFoundException"}
	case (&route.Failure{Err: err}).Unavailable():
		return []string{IO}
	}
	return []string{Runtime}
}

// Distance reports whether err or one of its causes is an instance of class. distance is the smallest number of
// inheritance levels between class and such an error, so 0 is an exact match.
func Distance(class string, err error) (distance int, related bool) {
	for _, c := range Classes(err) {
		for n := 0; c != ""; c, n = superclass[c], n+1 {
			if c == class && (!related || n < distance) {
				distance, related = n, true
			}
		}
	}
	return distance, related
}
