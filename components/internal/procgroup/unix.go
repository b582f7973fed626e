//go:build unix

// Package procgroup starts a program in a process group of its own, on the systems that have them.
package procgroup

import (
	"os/exec"
	"syscall"
)

// Apart makes cmd run in its own process group. Ctrl-C then does not reach the program, so the message in flight can
// finish. When the command's context ends, the whole group is killed, including the program's child processes.
func Apart(cmd *exec.Cmd) {
	if cmd.SysProcAttr = (&syscall.SysProcAttr{Setpgid: true}); cmd.Cancel != nil {
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	}
}
