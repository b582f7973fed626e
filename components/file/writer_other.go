//go:build !linux

package file

import "os"

// hasWriter cannot detect a writer on this system, so a file counts as finished once it has stopped changing.
func hasWriter(*os.File) bool { return false }
