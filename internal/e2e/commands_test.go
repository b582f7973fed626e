package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// subcommands returns the name and the summary of each command that a help text lists.
func subcommands(help string) [][]string {
	lists := regexp.MustCompile(`(?s)\nExamples:\n.*?\n\n(.*?)Flags:`).FindStringSubmatch(help)[1]
	return regexp.MustCompile(`(?m)^  (\S+) +(.*)`).FindAllStringSubmatch(lists, -1)
}

// describeCommand returns the sections for a command and its subcommands. Each has the help text as a user sees it.
func describeCommand(t *testing.T, heading string, path ...string) string {
	help, ok := execute(t, append(path, "--help")...)
	if !ok {
		t.Fatal(help)
	}
	name := strings.Join(append([]string{"sakia"}, path...), " ")
	text := regexp.MustCompile(`(?m)^ +-h, --help .*\n|\nUse "sakia.*\n`).ReplaceAllString(help, "")
	section := fmt.Sprintf("\n%s %s\n\n```text\n%s\n```\n", heading, name, strings.TrimSpace(strings.ReplaceAll(text+"\n", "Flags:\n\n", "")))
	for _, sub := range subcommands(help) {
		section += describeCommand(t, heading+"#", append(path, sub[1])...)
	}
	return section
}

func TestTheCommandsPageIsWhatHelpPrints(t *testing.T) {
	help, _ := execute(t, "--help")
	intro, _, _ := strings.Cut(help, "\n\nUsage:")
	page, sections := "# Commands\n\n"+intro+"\n\nThis page is generated from `--help`.\n\n| command | what it does |\n|---|---|\n", ""
	for _, command := range subcommands(help) {
		if name := command[1]; name == "help" || name == "completion" { // their texts are the command-line library's
			page += fmt.Sprintf("| `%s` | %s |\n", name, command[2])
		} else {
			page += fmt.Sprintf("| [`%s`](#sakia-%[1]s) | %s |\n", name, command[2])
			sections += describeCommand(t, "##", name)
		}
	}
	golden(t, "docs/commands.md", page+sections)
}
