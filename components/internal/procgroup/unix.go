//go:build unix

// Package procgroup starts a program in a process group of its own, on the systems that have them.
package procgroup

import (
	"os/exec"
	"syscall"
)

// Apart keeps Ctrl-C from the program, so that the message in flight can finish. The end of the command's context kills the
// processes that the program has started too.
func Apart(cmd *exec.Cmd) {
	if cmd.SysProcAttr = (&syscall.SysProcAttr{Setpgid: true}); cmd.Cancel != nil {
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
}
