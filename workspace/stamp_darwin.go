package workspace

import (
	"io/fs"
	"syscall"
)

// changeTime shows a write even if the modification time was put back.
func changeTime(info fs.FileInfo) int64 {
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		return st.Ctimespec.Nano()
	}
	return 0
}
