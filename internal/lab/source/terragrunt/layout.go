package terragrunt

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // Terragrunt names its directories by it
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/environ"
)

// layOut has Terragrunt put the source, the unit's files and the generated ones together, below the new dir.
func (s *session) layOut(ctx context.Context, e *evaluation, dir string) (*Unit, error) {
	terraform, err := s.terraformFor(e.home(), e.TerraformBinary)
	if err != nil {
		return nil, err
	}
	u := &Unit{Module: Module{Terraform: terraform}, Home: e.home(), Protected: e.PreventDestroy}
	plain := literalFor(e)
	for _, path := range plain.outside {
		u.Notes = append(u.Notes, fmt.Sprintf("%s was not generated, as it lies outside the unit.", path))
	}
	s.MaskEnv(plain.settings())
	added, err := s.fetch(ctx, plain, dir, u.Terraform)
	if err != nil && strings.Contains(err.Error(), "Did not find any Terraform files") {
		return nil, fmt.Errorf("the Terragrunt unit %s has no .tf files: check its terraform.source", u.Home)
	} else if err != nil {
		return nil, fmt.Errorf("cannot prepare the unit %s: %w", u.Home, err)
	}
	made, err := locateWorkingDir(filepath.Join(dir, "download"), added[workingDirVar])
	if err != nil {
		return nil, err
	}
	delete(added, workingDirVar)
	if u.Dir, err = made.moveInto(dir, u.Home, e.Terraform.Source != ""); err != nil {
		return nil, err
	}

	x := extrasFor(e.command, inOrder(e.Terraform.ExtraArguments, e.extraOrder), u.Dir)
	maps.Copy(added, x.env)
	u.Env = added
	u.Args = x.args
	u.InitArgs = x.initArgs
	for name, value := range u.Env {
		s.MaskEnv([]string{name + "=" + value})
	}
	u.origins = origins{dir: u.Dir, home: u.Home, source: plain.source, generated: generatedFiles(e, plain)}
	return u, errors.Join(
		writeNullInputs(u.Dir, e.Inputs),
		settleBackend(u.Dir, u.Home, made.usersCopy(e)),
	)
}

// fetch runs `terragrunt exec`, which runs no init unless it is asked to, and returns what it added to the environment.
func (s *session) fetch(ctx context.Context, plain literal, dir, terraform string) (map[string]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	unit := filepath.Join(dir, "config")
	envFile := filepath.Join(dir, "env.json")
	if err := plain.write(unit); err != nil {
		return nil, err
	}
	p := s.program
	p.terraform = cmp.Or(p.terraform, terraform)
	env := p.env()
	env["TG_DOWNLOAD_DIR"] = filepath.Join(dir, "download")
	if _, err := p.run(ctx, unit, env, "exec", "--", self, envArg, envFile); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(envFile)
	if err != nil {
		return nil, err
	}
	var entries []string
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, err
	}
	added := environ.Split(entries)
	maps.DeleteFunc(added, func(name, value string) bool {
		before, had := env[name]
		// The last are what a shell sets, if terragrunt is a script.
		return had && before == value || name == "PWD" || name == "OLDPWD" || name == "SHLVL" || name == "_"
	})
	return added, nil
}

// A workingDir is where Terragrunt runs Terraform: DOWNLOAD/UNIT/SOURCE/SUBDIR, where UNIT and SOURCE are hashes.
type workingDir struct{ download, unit, source, subdir string }

func locateWorkingDir(download, path string) (workingDir, error) {
	rel, err := filepath.Rel(download, filepath.FromSlash(path))
	steps := strings.Split(rel, string(filepath.Separator))
	if err != nil || !filepath.IsLocal(rel) || len(steps) < 2 {
		return workingDir{}, fmt.Errorf("this Terragrunt is not supported: it works in %q, outside %s", path, download)
	}
	return workingDir{download, steps[0], steps[1], filepath.Join(steps[2:]...)}, nil
}

// moveInto gives the files a place that is the same in every run, and returns the root module's. A unit without
// a source goes into a mirror, as older Terragrunts run it where it is, and its ../ paths count on that.
func (w workingDir) moveInto(dir, home string, hasSource bool) (string, error) {
	top := filepath.Join(dir, "source")
	if !hasSource {
		m := newMirror(top, home)
		if err := m.vacate(home); err != nil {
			return "", err
		}
		top = m.place(home)
	}
	if err := os.Rename(filepath.Join(w.download, w.unit, w.source), top); err != nil {
		return "", err
	}
	root := filepath.Join(top, w.subdir)
	// Terragrunt's own records hold scratch paths and times, and its configuration has been dealt with.
	return root, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() &&
			(strings.HasPrefix(entry.Name(), ".terragrunt-") || path == configFile(root)) {
			return os.Remove(path)
		}
		return err
	})
}

// usersCopy returns the directory in which the user's own Terragrunt runs Terraform. It may not exist yet.
func (w workingDir) usersCopy(e *evaluation) string {
	home := e.home()
	download := cmp.Or(firstEnv("TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD"), e.DownloadDir, cacheDir)
	hash := sha1.Sum([]byte(filepath.ToSlash(home))) //nolint:gosec // see the import
	dir := filepath.Join(disk.Resolve(home, download),
		base64.RawURLEncoding.EncodeToString(hash[:]), w.source, w.subdir)
	if e.Terraform.Source == "" && !disk.Exists(dir) {
		return home
	}
	return dir
}

// writeNullInputs does what Terragrunt does for them, as no environment variable can say null.
func writeNullInputs(dir string, inputs map[string]json.RawMessage) error {
	nulls := maps.Clone(inputs)
	maps.DeleteFunc(nulls, func(_ string, value json.RawMessage) bool { return string(value) != "null" })
	if len(nulls) == 0 {
		return nil
	}
	text, err := json.Marshal(nulls)
	if err != nil {
		return err
	}
	return disk.WritePrivate(filepath.Join(dir, ".terragrunt-null-vars.auto.tfvars.json"), text)
}

// copyFile copies a text file, if it exists.
func copyFile(from, to string) error {
	text, err := tflang.ReadText(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return disk.WritePrivate(to, text)
}
