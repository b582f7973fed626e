package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// XMLCase copies a route test's folder into another, with its routes only in XML, and returns the copy.
func XMLCase(t testing.TB, dir, into string) string {
	copied := filepath.Join(into, filepath.Base(dir))
	Check(t, os.CopyFS(copied, os.DirFS(dir)))
	Check(t, os.Remove(filepath.Join(copied, "route.yaml")))
	return copied
}
