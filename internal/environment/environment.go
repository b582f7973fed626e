// Package environment reads settings from the process's environment.
package environment

import (
	"fmt"
	"os"
	"strings"

	"github.com/sakia-go/sakia/internal/textio"
)

// Lookup returns the value of the environment variable name. If that is unset or empty and name_FILE is set, Lookup
// returns the content of that file, without trailing newlines. Containers and systemd pass secrets this way, as in
// SAKIA_KEY_FILE=/secrets/key.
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
