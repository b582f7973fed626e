// Package environment reads settings from the process's environment.
package environment

import (
	"fmt"
	"os"
	"strings"

	"github.com/sakia-go/sakia/internal/textio"
)

// Lookup returns a variable, or else the text of the file that NAME_FILE names, as containers and
// systemd hand secrets over.
func Lookup(name string) (value string, found bool, err error) {
	value, found = os.LookupEnv(name)
	path := os.Getenv(name + "_FILE")
	if value != "" || name == "" || path == "" {
		return value, found, nil
	}
	if value, err = textio.ReadFile(path); err != nil {
		return "", true, fmt.Errorf("%s_FILE: %s: %w", name, path, err)
	}
	return strings.TrimRight(value, "\n"), true, nil
}
