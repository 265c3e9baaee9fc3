package fence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// A root is a file system that looks like the real one and shares no socket,
// FIFO or writable file with it. A read-only bind mount would not do, because
// it lets connect() through to a Unix socket; an overlay has inodes of its own.
type root struct {
	dir      string              // where it is put together
	layers   string              // where the overlays keep what is written
	mounts   map[string]string   // the file system type at each real mount point
	branches map[string][]string // for each directory, the entries that lead to a mount point
	overlays int
	lastErr  error // why the latest overlay failed
}

// enterRoot replaces this mount namespace's root and keeps the working directory.
func (f *Fence) enterRoot() error {
	cwd, err := unix.Getwd()
	if err != nil {
		return err
	}
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	r, err := newRoot(f.path(stageDir))
	if err != nil {
		return err
	}
	writable := slices.Sorted(slices.Values(append([]string{f.Control}, f.Writable...)))
	if f.Sealed {
		err = errors.Join(r.mountSystem(false), r.showOnly(f.Visible, writable))
	} else {
		err = r.showAll()
	}
	if err != nil {
		return err
	}
	if r.overlays == 0 {
		return fmt.Errorf("no overlay could be mounted: %w", r.lastErr)
	}
	for _, dir := range writable {
		if err := os.MkdirAll(r.dir+dir, 0o700); err != nil {
			return err
		}
		if err := mount(dir, r.dir+dir, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	// Through an overlay a shim would be another file, and the proxy knows shims by their file.
	if err := r.bindSelf(); err != nil {
		return err
	}
	if err := os.Chdir(r.dir); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it is detached.
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("changing the root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detaching the old root: %w", err)
	}
	return os.Chdir(cwd)
}

func newRoot(stage string) (*root, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("listing mounts: %w", err)
	}
	r := &root{
		dir: stage + "/root", layers: stage + "/layers",
		mounts: map[string]string{}, branches: map[string][]string{},
	}
	for _, m := range mounts {
		r.mounts[m.Mountpoint] = m.FSType
		for path := m.Mountpoint; filepath.Dir(path) != path; path = filepath.Dir(path) {
			r.branches[filepath.Dir(path)] = append(r.branches[filepath.Dir(path)], filepath.Base(path))
		}
	}
	// Whatever is written outside the sandbox lives in this much memory.
	if err := mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "size=1g"); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Mkdir(r.dir, 0o755), os.Mkdir(r.layers, 0o700)); err != nil {
		return nil, err
	}
	return r, mount(r.dir, r.dir, "", unix.MS_BIND, "") // only a mount point can become the root
}

// showAll builds a root that has every file of the real one.
func (r *root) showAll() error {
	if err := errors.Join(r.mirror("/"), r.mountSystem(true)); err != nil {
		return err
	}
	// An overlay cannot copy up a directory whose owner is unknown in this user
	// namespace, such as /home. A place that is written to needs its own.
	for _, dir := range []string{"/dev/shm", "/var/tmp", os.Getenv("TMPDIR"), os.Getenv("HOME")} {
		if dir, err := resolve(dir); err == nil && r.branches[dir] == nil && os.MkdirAll(r.dir+dir, 0o700) == nil {
			r.overlay(dir)
		}
	}
	return nil
}

// mirror shows the real directory dir in the new root. The kernel refuses to
// overlay a directory with mount points below it, so that is rebuilt entry by entry.
func (r *root) mirror(dir string) error {
	names := r.branches[dir] // the way to those mount points, known even if dir cannot be listed
	if names == nil {
		if r.mounts[dir] != "autofs" { // a look inside would set off a mount
			r.overlay(dir)
		}
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := r.mirrorEntry(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// mirrorEntry leaves out sockets, FIFOs, devices and whatever is out of reach.
func (r *root) mirrorEntry(path string) error {
	if path == "/proc" || path == "/sys" || path == "/dev" {
		return nil
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		if err := os.Mkdir(r.dir+path, 0o755); err != nil {
			return err
		}
		return r.mirror(path)
	case fs.ModeSymlink:
		if target, err := os.Readlink(path); err == nil {
			return os.Symlink(target, r.dir+path)
		}
	case 0:
		return r.bindFile(path)
	}
	return nil
}

// overlay covers dir with a throwaway layer. If it cannot, dir stays as it is
// in the new root, which is never the real thing.
func (r *root) overlay(dir string) {
	// A descriptor keeps commas and colons in the path out of the mount options.
	lower, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		r.lastErr = err
		return
	}
	defer func() { _ = unix.Close(lower) }()
	layer, err := os.MkdirTemp(r.layers, "")
	if err == nil {
		err = errors.Join(os.Mkdir(layer+"/upper", 0o755), os.Mkdir(layer+"/work", 0o700), os.Chdir(layer))
	}
	if err == nil {
		options := "userxattr,upperdir=upper,workdir=work,lowerdir=/proc/self/fd/" + strconv.Itoa(lower)
		err = mount("overlay", r.dir+dir, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
	}
	if err != nil {
		r.lastErr = err
		return
	}
	r.overlays++
}

// bindFile shows one file read-only, or not at all. A device stays usable.
func (r *root) bindFile(path string) error {
	if err := os.WriteFile(r.dir+path, nil, 0o600); err != nil {
		return err
	}
	if mount(path, r.dir+path, "", unix.MS_BIND, "") != nil {
		return os.Remove(r.dir + path)
	}
	return readOnly(r.dir + path)
}

func (r *root) bindSelf() error {
	self, err := os.Executable()
	if err == nil {
		err = mount(self, r.dir+self, "", unix.MS_BIND, "")
	}
	if err != nil {
		return fmt.Errorf("tfbisect's executable cannot be seen behind the fence; move it to a local disk: %w", err)
	}
	return readOnly(r.dir + self)
}

// mountSystem provides /proc, /sys and /dev. The first two are read-only
// because root can change kernel settings there without any capability.
func (r *root) mountSystem(withSys bool) error {
	for _, dir := range []string{"/proc", "/sys", "/dev"} {
		if err := os.Mkdir(r.dir+dir, 0o755); err != nil {
			return err
		}
	}
	const procFlags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	errs := []error{mount("proc", r.dir+"/proc", "proc", procFlags, "")}
	if withSys && mount("/sys", r.dir+"/sys", "", unix.MS_BIND|unix.MS_REC, "") == nil {
		errs = append(errs, readOnly(r.dir+"/sys"))
	}
	for name := range strings.FieldsSeq("null zero full random urandom") {
		errs = append(errs, r.bindFile("/dev/"+name))
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		errs = append(errs, os.Symlink("/proc/self/fd"+target, r.dir+"/dev/"+name))
	}
	return errors.Join(errs...)
}

func readOnly(path string) error {
	err := unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	if err != nil {
		return fmt.Errorf("making %s read-only: %w", path, err)
	}
	return nil
}

func mount(source, target, fstype string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, fstype, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}
