package fence

import (
	"io/fs"
	"strings"
)

// switches are the settings with which distributions turn user namespaces off.
var switches = []struct{ name, off, on string }{
	{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
	{"kernel.unprivileged_userns_clone", "0", "1"},
	{"user.max_user_namespaces", "0", "15000"},
}

// advice says how to get the fence, given the contents of /proc/sys.
func advice(sysctl fs.FS) string {
	var commands string
	for _, s := range switches {
		value, _ := fs.ReadFile(sysctl, strings.ReplaceAll(s.name, ".", "/"))
		if strings.TrimSpace(string(value)) == s.off {
			commands += "\n  sudo sysctl -w " + s.name + "=" + s.on
		}
	}
	if commands != "" {
		// The settings hold inside containers too, even unconfined ones.
		return "User namespaces are switched off. Switch them on, on the host if this is a container:" + commands +
			"\nA Docker container also needs these options:\n  " + strings.Join(containerOptions, " ")
	}
	return "It needs Linux 5.12 or later, with user namespaces, overlayfs and seccomp. " +
		"A container's default settings forbid it.\nTo get it, " + containerAdvice("linux")
}
