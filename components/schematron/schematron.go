// Package schematron is the component for schematron: URIs, which validate the body against ISO Schematron rules, such
// as those of EN 16931 for invoices. It needs Java and Saxon-HE. Start with [New].
//
// As in Camel, the result is put in the headers CamelSchematronValidationStatus and CamelSchematronValidationReport. A
// broken rule fails the message only if abort is set. An assertion whose flag or role is warning or info appears in the
// report, but does not count as a failure.
package schematron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sakia-go/sakia/components/internal/jvm"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/internal/xmldoc"
	"github.com/sakia-go/sakia/route"
)

const reportNamespace = "http://purl.oclc.org/dsdl/svrl"

type options struct {
	Rules string `uri:"path,path" doc:"Path of the .sch file, or of a stylesheet compiled from one. In a route file, a relative path starts from that file's folder."`
	Abort bool   `uri:"abort" doc:"Fail a message that breaks a rule. By default, the result is only recorded in headers."`
}

// New returns the component for schematron: URIs. The rules are compiled when their route is added.
func New() route.Component {
	return route.NewComponent("schematron", route.Endpoints[options]{To: func(s *route.Scope, o options) (route.Processor, error) {
		stylesheet, err := compile(strings.TrimPrefix(o.Rules, "file:"))
		if err != nil {
			return nil, err
		}
		rules, err := jvm.Load(s, jvm.Stylesheets, o.Rules, stylesheet)
		return checker{rules, o.Abort}, err
	}})
}

type checker struct {
	rules jvm.Resource
	abort bool
}

func (c checker) Process(ctx context.Context, ex *route.Exchange) error {
	report, err := c.rules.Apply(ctx, ex, java.Schematron)
	if err != nil {
		return err
	}
	report, _ = textio.Decode(report, "") // textio knows every charset that Java writes
	document, err := xmldoc.Parse(report, deepest)
	if err != nil || document.Root().Space != reportNamespace {
		return errors.New("the stylesheet gives no Schematron report")
	}
	const most = 10
	broken, status := failures(document.Root()), "SUCCESS"
	if broken != nil {
		status = "FAILED"
	}
	ex.Headers.Set("CamelSchematronValidationStatus", status)
	ex.Hide(route.HiddenHeader{Header: route.Header{Name: "CamelSchematronValidationReport", Value: report}}) // kept out of copies and stores, since it may quote the message
	if broken == nil || !c.abort {
		return nil
	} else if len(broken) > most {
		broken = append(broken[:most], fmt.Sprintf("%d more", len(broken)-most))
	}
	return java.Raise(java.Schematron, errors.New("body: it breaks "+strings.Join(broken, "; ")))
}

var (
	mild   = regexp.MustCompile(`(?i)^(warn|warning|info|information|caution)$`)
	severe = regexp.MustCompile(`(?i)^(fatal|error)$`)
	// namespaces matches the namespace parts of a location, in each notation that reports use.
	namespaces = regexp.MustCompile(`Q\{[^}]*\}|\*:|\[namespace-uri\(\)='[^']*'\]`)
)

// failures returns the name and location of each broken rule. It omits an assertion's text, which may quote the
// message.
func failures(report *xmldoc.Node) (all []string) {
	for _, n := range report.Children {
		level := cmp.Or(attribute(n, "flag"), attribute(n, "role"))
		if n.Name == "failed-assert" && !mild.MatchString(level) && !mild.MatchString(attribute(n, "role")) || n.Name == "successful-report" && severe.MatchString(level) {
			rule := cmp.Or(attribute(n, "id"), strings.Join(strings.Fields(attribute(n, "test")), " "))
			all = append(all, rule+" at "+namespaces.ReplaceAllString(attribute(n, "location"), ""))
		}
	}
	return all
}

func attribute(n *xmldoc.Node, name string) string {
	for _, a := range n.Attributes {
		if a.Kind == xmldoc.Attribute && a.Prefix == "" && a.Name == name {
			return a.Value
		}
	}
	return ""
}
