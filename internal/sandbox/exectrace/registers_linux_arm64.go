package exectrace

import "golang.org/x/sys/unix"

func setStackPointer(id int, address uint64) error {
	var registers unix.PtraceRegs
	if err := unix.PtraceGetRegs(id, &registers); err != nil {
		return err
	}
	registers.Sp = address
	return unix.PtraceSetRegs(id, &registers)
}
