package launch

import "syscall"

// adoptOrphans has nothing to set up: macOS has no subreaper, so orphans are found by
// their process group alone.
func adoptOrphans(*syscall.SysProcAttr) error { return nil }

// dumpStacks does nothing: macOS has no way to read another process's pipe.
func dumpStacks(string) (resume func()) { return func() {} }
