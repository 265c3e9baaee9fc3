//go:build unix

package runner

import (
	"errors"

	"golang.org/x/sys/unix"
)

func isOutOfSpace(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
