package investigate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/launch"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A cli is a Terraform or OpenTofu executable.
type cli struct {
	path    string
	version *version.Version
	tofu    bool
}

func (c cli) String() string {
	if c.tofu {
		return "OpenTofu " + c.version.String()
	}
	return "Terraform " + c.version.String()
}

var (
	cliBanner = regexp.MustCompile(`(?m)^(Terraform|OpenTofu) v(\d+\.\d+\.\d+(?:-[\w.]+)?)`)
	// oldestCLI is the first release with dev_overrides.
	oldestCLI = version.Must(version.NewVersion("0.14.0"))
)

// installedCLIs returns the CLI that was asked for, or those on PATH, the likelier
// first. Only the first has been identified yet.
func (s *session) installedCLIs(ctx context.Context) ([]cli, error) {
	names := []string{"terraform", "tofu"}
	switch {
	case s.Terraform != "":
		names = []string{s.Terraform}
	case workspace.UsesTofu(s.Dir):
		slices.Reverse(names)
	}
	var found []cli
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			path, err = filepath.Abs(path)
			if err != nil {
				return nil, err
			}
			found = append(found, cli{path: path})
		} else if s.Terraform != "" {
			return nil, fmt.Errorf("--terraform: %w: give the path of a terraform or tofu executable", err)
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	return found, s.identify(ctx, &found[0])
}

func (s *session) identify(ctx context.Context, c *cli) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// Version managers choose a release by the folder they are started in.
	dir := s.Dir
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		dir = s.work.Dir
	}
	out, err := launch.Command(ctx, dir, launch.Spec{Path: c.path, Env: runner.UserEnv()}, "version").CombinedOutput()
	m := cliBanner.FindSubmatch(out)
	if m == nil {
		return errors.Join(fmt.Errorf("%s does not answer like Terraform or OpenTofu: name one that does with --terraform", c.path), err)
	}
	c.tofu = string(m[1]) == "OpenTofu"
	c.version, err = version.NewVersion(string(m[2]))
	return err
}

// chooseCLI takes the first installed CLI that meets required_version, or else
// installs the newest Terraform that does.
func (s *session) chooseCLI(ctx context.Context, installed []cli) (cli, error) {
	required := s.config.RequiredVersion
	for _, c := range installed {
		if c.version == nil {
			if err := s.identify(ctx, &c); err != nil {
				continue
			}
		}
		meets := required.Check(c.version.Core())
		switch {
		case c.version.LessThan(oldestCLI) && s.Terraform != "":
			return c, fmt.Errorf("%s is too old to force a provider's release: use %s or later", c, oldestCLI)
		case s.Terraform != "" && !meets:
			s.note("%s does not meet required_version %q, and was used as --terraform asks.", c, required)
			return c, nil
		case (meets || s.Core && s.bad != nil) && !c.version.LessThan(oldestCLI):
			return c, nil
		}
	}
	if workspace.UsesTofu(s.Dir) {
		return cli{}, errors.New("this configuration is for OpenTofu, and no tofu on PATH meets its required_version: install one, or name it with --terraform")
	}
	releases, err := s.catalog.List(ctx, release.Terraform)
	if err != nil {
		return cli{}, fmt.Errorf("no terraform on PATH will do, and none could be fetched (name one with --terraform): %w", err)
	}
	v := newest(releases, func(v *version.Version) bool {
		return required.Check(v) && (v.Prerelease() == "" || len(required) > 0) && !v.LessThan(oldestCLI)
	})
	if v == nil {
		return cli{}, fmt.Errorf("no Terraform release from %s on meets required_version %q: correct it, or name a CLI with --terraform", oldestCLI, required)
	}
	build, err := s.catalog.Install(ctx, release.Terraform, v)
	if err != nil {
		return cli{}, err
	}
	s.downloads.hold(build)
	return cli{path: build.Path, version: v}, nil
}
