package process

import "syscall"

// ExitCode is the number that a shell would give for a process that has ended.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
