package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// XMLCase copies the folder of a route test into the folder into, and returns the copy's path. It removes route.yaml
// from the copy, so that the routes are loaded from XML.
func XMLCase(t testing.TB, dir, into string) string {
	copied := filepath.Join(into, filepath.Base(dir))
	Check(t, os.CopyFS(copied, os.DirFS(dir)))
	Check(t, os.Remove(filepath.Join(copied, "route.yaml")))
	return copied
}
