package runner

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/internal/edition"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

func (r Runner) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of route files, for editors",
		Long:    schemaHelp,
		Example: "  sakia schema > sakia.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n", r.vocabulary(cmd).JSONSchema())
			return err
		},
	}
}

func (r Runner) docCommand() *cobra.Command {
	var format listFormat
	cmd := &cobra.Command{
		Use:     "doc [NAME]",
		Short:   "Print the options of a pattern or a component, or list them all",
		Long:    docHelp,
		Example: "  sakia doc\n  sakia doc wireTap\n  sakia doc kafka\n  sakia doc log: --format markdown",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return namesOf(r.vocabulary(cmd).Reference()), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topics := r.vocabulary(cmd).Reference()
			if len(args) == 0 {
				return printList(cmd.OutOrStdout(), format, topics, "name,kind,summary", func(t yaml.Topic) []string { return cells(t.Name, t.Kind, t.Summary) })
			}
			name, isScheme := strings.CutSuffix(args[0], ":")
			found := slices.DeleteFunc(slices.Clone(topics), func(t yaml.Topic) bool {
				return !strings.EqualFold(option.CamelCase(t.Name), option.CamelCase(name)) || isScheme && t.Kind != "component"
			})
			if err := edition.LacksScheme(name); len(found) == 0 && err != nil {
				return err
			} else if len(found) == 0 && option.Nearest(name, namesOf(topics)) == "" {
				return fmt.Errorf("no pattern, component, language or format is named %q; run sakia doc to list them", name)
			} else if len(found) == 0 {
				return option.Unknown("name", name, namesOf(topics))
			}
			return printTopics(cmd.OutOrStdout(), format, found)
		},
	}
	format.attach(cmd)
	return cmd
}

func namesOf(topics []yaml.Topic) (names []string) {
	for _, t := range topics {
		names = append(names, t.Name)
	}
	return names
}

func printTopics(out io.Writer, format listFormat, topics []yaml.Topic) (err error) {
	if format == "json" {
		return printJSON(out, topics)
	}
	for i, t := range topics {
		switch format {
		case "table":
			fmt.Fprintf(out, "%s%s (%s) %s\n", strings.Repeat("\n", min(i, 1)), t.Name, t.Kind, t.Summary)
			for _, o := range t.Options {
				fmt.Fprintf(out, "\n  %s  %s\n%s\n", styled(out, bold, o.Name), strings.Join(facts(o), ", "), wrap(meaning(o, ""), "      "))
			}
		case "markdown":
			fmt.Fprint(out, "| option | default | meaning |\n|---|---|---|\n")
			for _, o := range t.Options {
				fmt.Fprint(out, strings.ReplaceAll(fmt.Sprintf("| `%s` | `%s` | %s |\n", o.Name, defaultOf(o), strings.ReplaceAll(meaning(o, "`"), "|", `\|`)), "`` ", ""))
			}
		default:
			err = cmp.Or(err, printList(out, format, t.Options, "option,type,default,meaning", func(o route.OptionInfo) []string {
				return cells(o.Name, o.Type, defaultOf(o), meaning(o, ""))
			}))
		}
	}
	return err
}

func defaultOf(o route.OptionInfo) string {
	if o.Env != "" {
		return "$" + o.Env
	}
	return o.Default
}

func facts(o route.OptionInfo) []string {
	all := []string{strings.NewReplacer("[]", "list of ", "texts", "list of text").Replace(o.Type)}
	if o.Required {
		all = append(all, "required")
	}
	if defaultOf(o) != "" {
		all = append(all, "default "+defaultOf(o))
	}
	return all
}

func meaning(o route.OptionInfo, quote string) string {
	if o.Enum != nil {
		o.Doc += " One of " + quote + strings.Join(o.Enum, quote+", "+quote) + quote + "."
	}
	if o.Alias != "" {
		o.Doc += " Also " + quote + o.Alias + quote + "."
	}
	return o.Doc
}

func wrap(text, indent string) string {
	const width = 80
	lines := []string{indent}
	for word := range strings.FieldsSeq(text) {
		if last := &lines[len(lines)-1]; *last == indent {
			*last += word
		} else if len(*last)+len(word) < width {
			*last += " " + word
		} else {
			lines = append(lines, indent+word)
		}
	}
	return strings.Join(lines, "\n")
}
