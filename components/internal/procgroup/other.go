//go:build !unix

package procgroup

import "os/exec"

// Apart does nothing here, so a kill reaches the program alone.
func Apart(*exec.Cmd) {}
