package disk

import "golang.org/x/sys/windows"

// Free returns how many bytes this user may still write in dir.
func Free(dir string) (free uint64, known bool) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err == nil
}
