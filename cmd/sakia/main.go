// Command sakia runs routes that are written in Camel's YAML.
package main

import "github.com/sakia-go/sakia/cmd/runner"

func main() { runner.Runner{}.Main() }
