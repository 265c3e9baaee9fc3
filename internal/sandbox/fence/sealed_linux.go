package fence

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// systemPaths are all that a sealed fence shows of the machine: programs and libraries. The rest
// of /etc, /usr/local and /opt may hold keys or the user's own work.
var systemPaths = []string{
	"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec",
	"/usr/share", "/etc/alternatives", "/etc/ld.so.cache",
}

// innerPrefix hides a sealed program's environment from the first process, which starts outside the new root.
const innerPrefix = "TFBISECT_INNER_"

func hidden(env []string) []string {
	env = slices.Clone(env)
	for i := range env {
		env[i] = innerPrefix + env[i]
	}
	return env
}

// programEnv is this process's environment, with what was hidden brought back.
func programEnv() []string {
	env := os.Environ()
	for i := range env {
		env[i] = strings.TrimPrefix(env[i], innerPrefix)
	}
	return env
}

// showOnly builds a root that has the system's programs, the given paths and nothing else.
// Those in writable are left for their bind mounts.
func (r *root) showOnly(visible, writable []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	aliases := map[string]string{}
	var real []string
	for _, path := range slices.Concat(systemPaths, visible, []string{self}) {
		if resolved, err := resolve(path); err == nil {
			real = append(real, resolved)
			aliases[path] = resolved
		}
	}
	slices.Sort(real)
	shown := slices.Clone(writable)
	for _, path := range real {
		if slices.ContainsFunc(shown, func(dir string) bool { return disk.Within(dir, path) }) {
			continue
		}
		shown = append(shown, path)
		if err := errors.Join(os.MkdirAll(r.dir+filepath.Dir(path), 0o755), r.mirrorEntry(path)); err != nil {
			return err
		}
	}
	return r.furnish(aliases)
}

// furnish adds the links by which paths were named, and the few files that programs expect.
func (r *root) furnish(aliases map[string]string) error {
	inside, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer func() { _ = inside.Close() }()
	for alias, target := range aliases {
		// This fails where the path is there already, by a link in a directory that is shown.
		if alias != target && inside.MkdirAll("."+filepath.Dir(alias), 0o755) == nil {
			_ = inside.Symlink(target, "."+alias)
		}
	}
	user := fmt.Sprintf("user:x:%d:%d::/tmp:/bin/sh\n", os.Geteuid(), os.Getegid())
	return errors.Join(inside.MkdirAll("tmp", 0o700), inside.MkdirAll("etc", 0o755),
		inside.WriteFile("etc/passwd", []byte(user), 0o644),
		inside.WriteFile("etc/hosts", []byte("127.0.0.1 localhost\n"), 0o644))
}
