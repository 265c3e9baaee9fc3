package workspace

import (
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/environ"
)

// A Seal keeps a configuration from leading to anything but itself: no
// backend is asked, no module is fetched, and no file outside Top is read.
type Seal struct {
	// Top holds the root module and all that it may use. No link in it may lead outside.
	Top string
	// CopyAll takes every file in Top, and not only those that the configuration is seen to use.
	CopyAll bool
	// Env stands in for the environment.
	Env map[string]string
}

// bounds are the directories that may be read. If there are none, any may.
type bounds []string

func (b bounds) hold(path string) bool { return len(b) == 0 || withinAny(b, path) }

func (b bounds) with(dir string) bounds {
	if len(b) == 0 {
		return nil
	}
	return append(slices.Clip(b), dir)
}

func (o Options) bounds(rootModule string) (bounds, error) {
	if o.Seal == nil {
		return nil, nil
	}
	top, err := rootDir(o.Seal.Top)
	if err == nil && !disk.Within(top, rootModule) {
		err = errors.New("a sealed configuration must lie in its top directory")
	}
	return bounds{top}, err
}

func (c *Config) lookupEnv(name string) (string, bool) {
	if c.opts.Seal == nil {
		return environ.Overlay(c.opts.Env).Lookup(name)
	}
	value, ok := c.opts.Seal.Env[name]
	return value, ok
}

func (c *Config) getenv(name string) string {
	value, _ := c.lookupEnv(name)
	return value
}
