package lab

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// An installer turns builds into executables.
type installer struct {
	catalog *release.Catalog
	// cli is the user's. cliBuild keeps it in the cache, if that is where it came from.
	cli      tfcli.CLI
	cliBuild *release.Build
}

func (in *installer) close() {
	if in.catalog != nil {
		in.catalog.StopFetching()
	}
	if in.cliBuild != nil {
		in.cliBuild.Release()
	}
}

// A toolset is the executables of one trial, which stay in the cache until it is released.
type toolset struct {
	cli       string
	providers map[tfaddr.Provider]string
	held      []*release.Build
}

func (t toolset) release() {
	for _, build := range t.held {
		build.Release()
	}
}

// install gets every build of a trial. Release the result, even after an error.
func (in *installer) install(ctx context.Context, t trial.Trial) (toolset, error) {
	tools := toolset{providers: map[tfaddr.Provider]string{}}
	for _, build := range t.Builds {
		if build.Product.Module != "" {
			continue // it comes with the configuration
		}
		path, err := in.executable(ctx, build, &tools)
		if err != nil && build.Product != t.Subject && ctx.Err() == nil {
			// Not wrapped: no build of a bystander says nothing about the release under test.
			return tools, fmt.Errorf("%s, which the configuration uses: %s", in.fullName(build), err.Error())
		}
		if err != nil {
			return tools, err
		}
		if build.Product == trial.CLI {
			tools.cli = path
		} else {
			tools.providers[build.Product.Provider] = path
		}
	}
	return tools, nil
}

func (in *installer) fullName(build trial.Build) string {
	if build.Product == trial.CLI {
		return in.cli.Name() + " " + build.String()
	}
	return build.Product.Provider.ForDisplay() + " " + build.String()
}

// atHand returns the executable of a build that needs no installing, or "".
func (in *installer) atHand(build trial.Build) string {
	if build.Product == trial.CLI && build.Version.Equal(in.cli.Version) {
		return in.cli.Path
	}
	return build.Path
}

// executable returns the path of a build, and leaves it to holder to keep that in the cache.
func (in *installer) executable(ctx context.Context, build trial.Build, holder *toolset) (string, error) {
	if path := in.atHand(build); path != "" {
		return path, nil
	}
	installed, err := in.catalog.Install(ctx, build.Product.Provider, build.Version)
	if err != nil {
		return "", err
	}
	holder.held = append(holder.held, installed)
	return installed.Path, nil
}

// HasFunction looks for a function's name in a build, where Go keeps it for stack
// traces. If it cannot look, it says yes, which keeps two crashes apart.
func (l *Lab) HasFunction(ctx context.Context, build trial.Build, function string) bool {
	if build.Product.Module != "" {
		return true
	}
	var holder toolset
	path, err := l.builds.executable(ctx, build, &holder)
	if err != nil {
		return true
	}
	defer holder.release()
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	name := []byte(function[strings.LastIndex(function, "/")+1:] + "\x00")
	for reader := bufio.NewReaderSize(file, 1<<20); ; {
		text, err := reader.ReadSlice(0)
		if bytes.HasSuffix(text, name) {
			return true
		}
		if err != nil && len(text) == 0 {
			return false
		}
	}
}
