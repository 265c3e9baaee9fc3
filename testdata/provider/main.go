// Command terraform-provider-sample is a provider with planted bugs. One binary
// plays every release; README.md lists which release has which bug.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
	"golang.org/x/mod/semver"
)

var running = releaseOf(os.Args[0])

func main() {
	if len(os.Args) == 3 && os.Args[1] == fetchArg {
		if err := new(client).send(context.Background(), proxied, "GET", os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	if within("", "1.0.0") {
		// The handshake of a plugin written for Terraform 0.11.
		fmt.Println("1|4|tcp|127.0.0.1:1|netrpc")
		return
	}
	plugin.Serve(&plugin.ServeOpts{GRPCProviderFunc: newServer})
}

func releaseOf(executable string) string {
	name := strings.TrimSuffix(filepath.Base(executable), ".exe")
	if m := regexp.MustCompile(`_v(\d[^_]*)`).FindStringSubmatch(name); m != nil {
		return m[1]
	}
	return release
}

// within reports whether the running release is in [from, until). An empty
// bound is no bound.
func within(from, until string) bool {
	return (from == "" || compare(running, from) >= 0) && (until == "" || compare(running, until) < 0)
}

// compare reads rc9 as rc.9, so that it comes before rc10.
func compare(a, b string) int {
	dotted := func(v string) string { return "v" + candidate.ReplaceAllString(v, "$1.$2") }
	return semver.Compare(dotted(a), dotted(b))
}

var candidate = regexp.MustCompile(`(-[a-z]+)(\d+)$`)
