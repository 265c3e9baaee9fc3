package changelog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

// None is the location that turns quoting off.
const None = "none"

const (
	// maxSize is several times that of the largest provider's.
	maxSize = 16 << 20
	// The answer is ready while these pass. The user has asked for a changelog that they named, and for no other.
	namedPatience   = 10 * time.Second
	defaultPatience = 2 * time.Second

	gitHub      = "https://github.com/"
	gitHubFiles = "https://raw.githubusercontent.com/"
)

// CheckLocation refuses what is neither None, a file nor a web address.
func CheckLocation(location string) error {
	switch {
	case location == None || webAddress(location) != nil:
		return nil
	case disk.IsDir(location):
		return errors.New("that is a directory: name the CHANGELOG.md in it")
	case !disk.Exists(location):
		return fmt.Errorf("there is no such file: give a file, an http or https URL, or %s", None)
	}
	return nil
}

// webAddress returns nil if the location is none. A file's page on GitHub stands for the file.
func webAddress(location string) *url.URL {
	path, onGitHub := strings.CutPrefix(location, gitHub)
	if parts := strings.SplitN(path, "/", 4); onGitHub && len(parts) == 4 && parts[2] == "blob" {
		location = gitHubFiles + parts[0] + "/" + parts[1] + "/" + parts[3]
	}
	u, err := url.Parse(location)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	return u
}

// At returns the changelog that is one file or web address.
func At(location string, web *httpclient.Client) *Log {
	return In(func(ctx context.Context, ref, name string) ([]byte, error) {
		if (place{ref, name}) != mainPlace {
			return nil, fs.ErrNotExist
		}
		if address := webAddress(location); address != nil {
			return download(ctx, web, address, namedPatience)
		}
		return readFile(location)
	})
}

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxSize))
}

// OnGitHub returns the changelog of a public repository, given its page.
func OnGitHub(repository string, web *httpclient.Client) *Log {
	return In(served(gitHubFiles+strings.TrimPrefix(repository, gitHub), web))
}

// served reads the files that a server has at base/REF/NAME.
func served(base string, web *httpclient.Client) Files {
	return func(ctx context.Context, ref, name string) ([]byte, error) {
		address, err := url.Parse(base)
		if err != nil {
			return nil, err
		}
		data, err := download(ctx, web, address.JoinPath(ref, name), defaultPatience)
		if httpclient.CauseOf(err) == httpclient.NotFound {
			return nil, fs.ErrNotExist
		}
		return data, err
	}
}

// download gives up after a while, its retries included.
func download(ctx context.Context, web *httpclient.Client, address *url.URL, patience time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	data, _, err := web.Bytes(ctx, httpclient.Request{URL: address, Limit: maxSize, Timeout: patience})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("it did not come in %s", patience)
	}
	return data, err
}
