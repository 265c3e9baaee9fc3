//go:build !linux

package fence

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"runtime"
)

func supported() error {
	return fmt.Errorf("the fence that keeps an apply from changing anything needs Linux, and this is %s.\n"+
		"To get it, %s", runtime.GOOS, containerAdvice(runtime.GOOS))
}

// Main returns at once: the fence has stages only on Linux.
func Main() {}

// Check says how to get the fence.
func Check(context.Context, string) error { return supported() }

// Start refuses to run the command.
func (*Fence) Start(*exec.Cmd) (stop func(), err error) { return nil, supported() }

// Answer refuses too.
func (*Fence) Answer(func(net.Conn)) (stop func(), err error) { return nil, supported() }
