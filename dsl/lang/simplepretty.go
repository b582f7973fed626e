package lang

import (
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/xmldoc"
)

// pretty indents JSON and XML as Camel's Simple does, and returns any other text unchanged.
func pretty(v any) any {
	const deepest = 256
	if v == nil {
		return nil
	}
	var out strings.Builder
	text := java.Text(toJSON(v))
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "<") {
		if document, err := xmldoc.Parse(trimmed, deepest); err == nil {
			if declaration, _, _ := strings.Cut(trimmed, "?>"); strings.HasPrefix(trimmed, "<?xml") {
				out.WriteString(declaration + "?>")
			}
			prettyXML(&out, document.Root(), "\n")
			return strings.TrimPrefix(out.String(), "\n")
		}
	} else if root, err := jsondoc.Parse(trimmed, deepest); err == nil && jsondoc.IsContainer(trimmed) {
		prettyJSON(&out, root, "\n")
		return out.String() + "\n"
	}
	return text
}

func prettyJSON(out *strings.Builder, v jsondoc.Value, newLine string) {
	brackets, ok := map[jsondoc.Kind]string{jsondoc.Object: "{}", jsondoc.Array: "[]"}[v.Kind()]
	if !ok {
		out.WriteString(v.Raw())
		return
	}
	inner, separator := newLine+"\t", ""
	out.WriteString(brackets[:1] + inner)
	for child := range v.Children() {
		if out.WriteString(separator); v.Kind() == jsondoc.Object {
			out.WriteString(jsondoc.Quote(child.Key()) + ": ")
		}
		prettyJSON(out, child, inner)
		separator = "," + inner
	}
	out.WriteString(newLine + brackets[1:])
}

func prettyXML(out *strings.Builder, n *xmldoc.Node, newLine string) {
	if text := strings.TrimSpace(n.Value); n.Kind == xmldoc.Text && text != "" {
		out.WriteString(newLine + xmldoc.Escape(text))
	}
	if n.Kind != xmldoc.Element {
		return
	}
	out.WriteString(newLine + "<" + n.QualifiedName())
	for _, a := range n.Attributes {
		name := a.QualifiedName()
		if a.Kind == xmldoc.Declaration {
			name = strings.TrimSuffix("xmlns:"+a.Name, ":")
		}
		out.WriteString(" " + name + `="` + xmldoc.EscapeAttribute(a.Value) + `"`)
	}
	out.WriteString(">")
	for _, child := range n.Children {
		prettyXML(out, child, newLine+"  ")
	}
	out.WriteString(newLine + "</" + n.QualifiedName() + ">")
}
