package release

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"github.com/bgentry/go-netrc/netrc"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// withNetrc returns a zip's URL with the login that the user's netrc file has for its host and port, if any.
// After an error it returns the URL as it was.
func withNetrc(u *url.URL) (*url.URL, error) {
	if u.User.Username() != "" {
		return u, nil
	}
	path := netrcPath()
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return u, nil
	} else if err != nil {
		return u, err
	}
	defer func() { _ = file.Close() }()
	logins, err := netrc.Parse(tflang.Decode(file))
	if syntax, ok := errors.AsType[*netrc.Error](err); ok {
		// The parser's message quotes the word that it stopped at, which may be part of a password.
		return u, fmt.Errorf("line %d of %s is not valid", syntax.LineNum, path)
	} else if err != nil {
		return u, err
	}
	machine := logins.FindMachine(u.Host)
	if machine == nil {
		return u, nil
	}
	withLogin := *u
	withLogin.User = url.UserPassword(machine.Login, machine.Password)
	return &withLogin, nil
}

// netrcPath returns the file that Terraform reads, or "" if there is no home directory.
func netrcPath() string {
	if path := os.Getenv("NETRC"); path != "" {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(home, "_netrc")
	}
	return filepath.Join(home, ".netrc")
}
