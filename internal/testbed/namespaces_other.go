//go:build !linux

package testbed

import (
	"fmt"
	"runtime"
)

func tryNamespaces() error { return fmt.Errorf("this is %s", runtime.GOOS) }
