// Package environ gives one configuration environment variables of its own, without setting them for the process.
package environ

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"runtime"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// An Overlay is this process's environment with some variables laid over it. The nil Overlay adds none.
type Overlay map[string]string

// Lookup is os.LookupEnv.
func (o Overlay) Lookup(name string) (string, bool) {
	if value, isSet := o[name]; isSet {
		return value, true
	}
	return os.LookupEnv(name)
}

// Get is os.Getenv.
func (o Overlay) Get(name string) string {
	value, _ := o.Lookup(name)
	return value
}

// All returns every variable, in a map of the caller's own.
func (o Overlay) All() map[string]string {
	all := Split(os.Environ())
	if runtime.GOOS == "windows" { // where Path and PATH are one variable
		for name := range o {
			maps.DeleteFunc(all, func(other, _ string) bool { return strings.EqualFold(name, other) })
		}
	}
	maps.Copy(all, o)
	return all
}

// Proxy returns the function by which a Go program in this environment chooses its proxy.
func (o Overlay) Proxy() func(*url.URL) (*url.URL, error) { return ProxyOf(o.Get) }

// ProxyOf is Proxy for any environment.
func ProxyOf(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	config := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	return config.ProxyFunc()
}

// Split turns NAME=VALUE entries into a map. The last value of a name wins.
func Split(entries []string) map[string]string {
	variables := make(map[string]string, len(entries))
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if name != "" { // Windows keeps each drive's directory under a name that begins with =
			variables[name] = value
		}
	}
	return variables
}
