//go:build !linux

package file

import "os"

// hasWriter cannot tell here, so a file counts as finished once it has stopped changing.
func hasWriter(*os.File) bool { return false }
