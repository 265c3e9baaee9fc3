package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An environment maps the names of variables to their values.
type environment map[string]string

func environmentOf(entries []string) environment {
	env := environment{}
	for _, entry := range slices.Backward(entries) { // the first of a name counts
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

var proxyVars = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}

// checkProxies fails if the way to a server is in doubt, as the recorder has to take it in a provider's place.
// Programs differ on which spelling of a variable wins.
func (env environment) checkProxies() error {
	for _, upper := range proxyVars {
		lower := strings.ToLower(upper)
		if env[upper] != "" && env[lower] != "" && env[upper] != env[lower] {
			return fmt.Errorf("%s and %s differ, and providers do not agree on which counts; unset one", upper, lower)
		}
	}
	return nil
}

// otherWay names a variable by which other leads to servers, or trusts them, differently from env. It may be empty.
func (env environment) otherWay(other environment) string {
	names := []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "AWS_CA_BUNDLE"}
	for _, name := range proxyVars {
		names = append(names, name, strings.ToLower(name))
	}
	for _, name := range names {
		if env[name] != other[name] {
			return name
		}
	}
	return ""
}

// A recorder is what a provider has to be told in order to be recorded.
type recorder struct {
	address string      // of the forwarder
	trust   environment // makes a provider accept the forwarder's certificates
}

// variables returns those to set for a provider whose own environment is env.
func (r recorder) variables(t treatment, env environment) environment {
	set := environment{}
	both := func(name, value string) {
		set[name] = value
		set[strings.ToLower(name)] = value
	}
	// SOCKS carries the bytes that the server would have got. An HTTP proxy of the user's would have got others.
	if own := env["HTTP_PROXY"] + env["http_proxy"]; own == "" || strings.HasPrefix(own, "socks5") {
		both("HTTP_PROXY", "socks5://"+r.address)
	} else {
		both("HTTP_PROXY", "http://"+r.address)
	}
	if t == decrypted {
		both("HTTPS_PROXY", "http://"+r.address)
		both("NO_PROXY", "localhost,127.0.0.1,::1") // as Go has it anyway; the forwarder honours the user's
		maps.Copy(set, r.trust)
	}
	return set
}

// withVariables returns entries with those of set in place of any of the same name.
func withVariables(entries []string, set environment) []string {
	changed := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := set[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(set)) {
		changed = append(changed, name+"="+set[name])
	}
	return changed
}

// withoutVariables undoes withVariables for a provider's child. What the provider itself has set stays.
func withoutVariables(entries []string, set, before environment) []string {
	restored := []string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if ours, ok := set[name]; !ok || value != ours {
			restored = append(restored, entry)
		} else if users, ok := before[name]; ok {
			restored = append(restored, name+"="+users)
		}
	}
	return restored
}
