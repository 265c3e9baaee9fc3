//go:build linux && !amd64 && !arm64

package exectrace

func setStackPointer(int, uint64) error { return errForeignProgram }
