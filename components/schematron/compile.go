package schematron

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/files"
	"github.com/sakia-go/sakia/internal/xmldoc"
)

const (
	isoNamespace  = "http://purl.oclc.org/dsdl/schematron"
	xsltNamespace = "http://www.w3.org/1999/XSL/Transform"
	// deepest bounds the nesting of elements, includes and abstract rules.
	deepest = 200
)

// A compiler translates Schematron rules into an XSLT stylesheet that writes an SVRL report. Each pattern becomes a
// mode, in which a node is checked only by the first rule that matches it.
type compiler struct {
	strings.Builder
	errs     []error
	abstract map[string]*xmldoc.Node // patterns and rules, by their ID
	// parameters are those of the abstract pattern that is being written.
	parameters map[string]string
}

// compile returns the stylesheet for a Schematron file, or "" if the file is already a stylesheet.
func compile(path string) (string, error) {
	schema, err := load(path, 0)
	if err != nil || schema.Space == xsltNamespace {
		return "", err
	} else if schema.Space != isoNamespace || schema.Name != "schema" {
		return "", errors.New("the file is neither ISO Schematron, in the namespace " + isoNamespace + ", nor a stylesheet")
	}
	c := &compiler{abstract: map[string]*xmldoc.Node{}}
	c.schema(schema)
	return c.String(), errors.Join(c.errs...)
}

// load returns a file's root element, with each include replaced by the file that it names.
func load(path string, depth int) (*xmldoc.Node, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	} else if depth > deepest {
		return nil, fmt.Errorf("%s includes itself", path)
	}
	document, err := xmldoc.Parse(text, deepest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var resolve func(n *xmldoc.Node) error
	resolve = func(n *xmldoc.Node) (err error) {
		for i := 0; i < len(n.Children) && err == nil; i++ {
			switch child, href := n.Children[i], attribute(n.Children[i], "href"); {
			case child.Space != isoNamespace:
			case href == "" || child.Name != "include" && child.Name != "extends":
				err = resolve(child)
			case child.Name == "extends" || strings.ContainsAny(href, ":#"):
				err = fmt.Errorf("%s: cannot load %s; only include can refer to another file, and only by a relative path with no #fragment", path, href)
			default:
				n.Children[i], err = load(filepath.Join(filepath.Dir(path), href), depth+1)
			}
		}
		return err
	}
	return document.Root(), resolve(document.Root())
}

func children(n *xmldoc.Node, name string) []*xmldoc.Node {
	return slices.DeleteFunc(slices.Clone(n.Children), func(child *xmldoc.Node) bool { return child.Space != isoNamespace || child.Name != name })
}

// print writes markup. The value for each %s is escaped as an attribute value.
func (c *compiler) print(format string, values ...string) {
	escaped := make([]any, len(values))
	for i, v := range values {
		escaped[i] = xmldoc.EscapeAttribute(v)
	}
	fmt.Fprintf(c, format, escaped...)
}

var reference = regexp.MustCompile(`\$[\pL_][\pL\d_.-]*`)

// query returns an attribute with the parameters of an abstract pattern filled in.
func (c *compiler) query(n *xmldoc.Node, name string) string {
	return reference.ReplaceAllStringFunc(attribute(n, name), func(found string) string {
		if value, ok := c.parameters[found[1:]]; ok {
			return value
		}
		return found
	})
}

func (c *compiler) schema(schema *xmldoc.Node) {
	version := "3.0"
	if binding := strings.ToLower(attribute(schema, "queryBinding")); slices.Contains([]string{"", "xslt", "xslt1", "xpath", "exslt"}, binding) {
		version = "1.0"
	} else if !slices.Contains([]string{"xslt2", "xslt3", "xpath2", "xpath3", "xpath31"}, binding) {
		c.errs = append(c.errs, fmt.Errorf("the queryBinding %s is not supported; use xslt2", binding))
	}
	prefixes := map[string]string{"xs": "http://www.w3.org/2001/XMLSchema"}
	for prefix, uri := range schema.Prefixes { // the file's own XSLT functions may use these
		prefixes[prefix] = uri
	}
	for _, ns := range children(schema, "ns") {
		prefixes[attribute(ns, "prefix")] = attribute(ns, "uri")
	}
	prefixes["xsl"], prefixes["svrl"] = xsltNamespace, reportNamespace
	c.print(`<xsl:stylesheet version="%s"`, version)
	for prefix, uri := range prefixes {
		if xmldoc.IsName(prefix) {
			c.print(` xmlns:%s="%s"`, prefix, uri)
		}
	}
	c.print(">")
	for _, n := range schema.Children {
		if n.Space == xsltNamespace { // functions and keys
			c.WriteString(n.XML())
		}
	}
	c.variables(schema)
	patterns := c.active(schema)
	c.print(`<xsl:template match="/"><svrl:schematron-output>`)
	for i := range patterns {
		fmt.Fprintf(c, `<xsl:apply-templates select="/" mode="p%d"/>`, i)
	}
	c.print(`</svrl:schematron-output></xsl:template>`)
	for i, p := range patterns {
		c.pattern(p, fmt.Sprint("p", i))
	}
	c.print(`</xsl:stylesheet>`)
}

// active returns the patterns of the default phase, and records the abstract patterns and rules in c.abstract.
func (c *compiler) active(schema *xmldoc.Node) (patterns []*xmldoc.Node) {
	name, inPhase := attribute(schema, "defaultPhase"), map[string]bool{}
	for _, phase := range children(schema, "phase") {
		if attribute(phase, "id") == name {
			c.variables(phase)
			for _, active := range children(phase, "active") {
				inPhase[attribute(active, "pattern")] = true
			}
		}
	}
	for _, p := range slices.Concat(children(schema, "pattern"), children(schema, "rules")) {
		for _, n := range append(children(p, "rule"), p) {
			if attribute(n, "abstract") == "true" {
				c.abstract[attribute(n, "id")] = n
			}
		}
		if p.Name == "pattern" && attribute(p, "abstract") != "true" && (name == "" || name == "#ALL" || inPhase[attribute(p, "id")]) {
			patterns = append(patterns, p)
		}
	}
	if patterns == nil {
		c.errs = append(c.errs, errors.New("no pattern is active, so every message would pass"))
	}
	return patterns
}

func (c *compiler) variables(n *xmldoc.Node) {
	for _, let := range children(n, "let") {
		c.variable(let)
	}
}

func (c *compiler) variable(let *xmldoc.Node) {
	if c.print(`<xsl:variable name="%s"`, attribute(let, "name")); attribute(let, "as") != "" {
		c.print(` as="%s"`, attribute(let, "as"))
	}
	if value := c.query(let, "value"); value != "" {
		c.print(` select="%s"`, value)
	}
	c.print(">")
	for _, n := range let.Children {
		c.WriteString(n.XML())
	}
	c.print(`</xsl:variable>`)
}

// extended returns the abstract pattern or rule that an attribute names.
func (c *compiler) extended(n *xmldoc.Node, name string) *xmldoc.Node {
	found := c.abstract[attribute(n, name)]
	if found == nil {
		c.errs = append(c.errs, fmt.Errorf("no abstract pattern or rule has the ID %q", attribute(n, name)))
		return &xmldoc.Node{}
	}
	return found
}

func (c *compiler) pattern(p *xmldoc.Node, mode string) {
	if c.parameters = map[string]string{}; attribute(p, "documents") != "" {
		c.errs = append(c.errs, errors.New("a pattern with a documents attribute is not supported"))
	} else if attribute(p, "is-a") != "" {
		for _, parameter := range children(p, "param") {
			c.parameters[strings.TrimSpace(attribute(parameter, "name"))] = attribute(parameter, "value")
		}
		p = c.extended(p, "is-a")
	}
	c.variables(p)
	const onward = `<xsl:apply-templates select="@*|node()" mode="%s"/></xsl:template>`
	rules := children(p, "rule")
	for i, rule := range rules {
		if attribute(rule, "abstract") != "true" {
			c.print(`<xsl:template match="%s" mode="%s" priority="%s">`, c.query(rule, "context"), mode, fmt.Sprint(len(rules)-i))
			c.rule(rule, rule, 0)
			c.print(onward, mode)
		}
	}
	c.print(`<xsl:template match="@*|node()" mode="%s" priority="0">`+onward, mode, mode)
}

// rule writes the children of n, which is either rule itself or an abstract rule that it extends.
func (c *compiler) rule(n, rule *xmldoc.Node, depth int) {
	for _, child := range n.Children {
		switch {
		case child.Space == xsltNamespace:
			c.WriteString(child.XML())
		case child.Space != isoNamespace:
		case child.Name == "let":
			c.variable(child)
		case child.Name == "extends" && depth > deepest:
			c.errs = append(c.errs[:0], errors.New("an abstract rule extends itself"))
			return
		case child.Name == "extends":
			c.rule(c.extended(child, "rule"), rule, depth+1)
		case child.Name == "assert":
			c.check(child, rule, "not("+c.query(child, "test")+")", "failed-assert")
		case child.Name == "report":
			c.check(child, rule, c.query(child, "test"), "successful-report")
		}
	}
}

func (c *compiler) check(n, rule *xmldoc.Node, condition, element string) {
	c.print(`<xsl:if test="%s"><svrl:%s location="{path()}">`, condition, element)
	for _, name := range []string{"id", "flag", "role", "test"} {
		value := c.query(n, name)
		if value == "" && name != "id" {
			value = attribute(rule, name)
		}
		if value != "" {
			c.print(`<xsl:attribute name="%s">%s</xsl:attribute>`, name, value)
		}
	}
	c.print(`<svrl:text>`)
	c.text(n)
	c.print(`</svrl:text></svrl:%s></xsl:if>`, element)
}

func (c *compiler) text(n *xmldoc.Node) {
	for _, child := range n.Children {
		switch {
		case child.Kind == xmldoc.Text:
			c.print(`<xsl:text>%s</xsl:text>`, child.Value)
		case child.Name == "value-of":
			c.print(`<xsl:value-of select="%s"/>`, c.query(child, "select"))
		case child.Name == "name":
			c.print(`<xsl:value-of select="name(%s)"/>`, c.query(child, "path"))
		default:
			c.text(child)
		}
	}
}
