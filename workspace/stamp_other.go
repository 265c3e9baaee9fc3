//go:build !linux && !darwin

package workspace

import "io/fs"

// changeTime is not known here, which leaves the size, mode and modification time.
func changeTime(fs.FileInfo) int64 { return 0 }
