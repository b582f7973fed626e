//go:build !unix

package procgroup

import "os/exec"

// Apart does nothing on this system, so killing the program does not kill its child processes.
func Apart(*exec.Cmd) {}
