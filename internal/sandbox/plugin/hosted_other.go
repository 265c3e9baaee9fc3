//go:build !linux

package plugin

import "syscall"

// diesWithParent has no way to ask for that. The launcher ends such an orphan with the command.
func diesWithParent() *syscall.SysProcAttr { return nil }
