// Package write works out the edits that make a configuration select the versions that were tested, shows them as
// a diff, and with --write makes them. It is the only code that changes a user's files.
//
// [Open] notes a root's files before anything runs, [Root.Draft] finds its edits while its session is open, and
// [Finish] puts the drafts of all roots together.
package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Root is a root module or a Terragrunt unit of the user's own.
type Root struct {
	session session.Session
	dir     string
	// asked is set by --write. Without it, nothing is watched and no build is downloaded.
	asked   bool
	watched watch
	// varFiles are those that were named, and so may lie anywhere.
	varFiles []string
}

// Open returns the root of a session that has just been opened, or nil if that is of a recording or an issue.
func Open(s session.Session, asked bool) (*Root, error) {
	r := &Root{session: s, dir: realPath(s.Lab.Origin()), asked: asked}
	switch {
	case s.Lab.Input.Seal != nil && r.asked:
		return nil, errors.New("--write edits a directory of yours, which a recording or an issue's text is not: " +
			"leave it out")
	case s.Lab.Input.Seal != nil:
		return nil, nil
	case !r.asked:
		return r, nil
	}
	dirs, err := r.inputDirectories()
	if err != nil {
		return nil, err
	}
	r.watched = watchOf(dirs, s.Info.Began)
	for _, v := range s.Spec.Variables() {
		for _, path := range []string{v.File, r.pathOf(v.File)} {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // a pipe is read once
				r.varFiles = append(r.varFiles, path)
			}
		}
	}
	return r, nil
}

// inputDirectories are those of the user's own modules, and for a unit those above it, which hold its includes.
func (r *Root) inputDirectories() ([]string, error) {
	own, err := r.session.Lab.Modules()
	if err != nil {
		return nil, err
	}
	var places []workspace.Requirement
	for name := range own.Files {
		places = append(places, workspace.Requirement{File: name, Line: 1})
	}
	dirs := []string{r.dir}
	if editable := r.session.Lab.Input.Editable; editable != nil {
		places = editable(places)
		for up := range depthOf(r.dir) {
			dirs = append(dirs, filepath.Dir(dirs[up]))
		}
	}
	for _, place := range places {
		if place.Module == "" {
			dirs = append(dirs, filepath.Dir(r.pathOf(place.File)))
		}
	}
	return dirs, nil
}

func (r *Root) pathOf(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(r.dir, filepath.FromSlash(file))
}

// A Selection is a set of versions that ran together.
type Selection struct {
	// Builds hold every provider's release. Providers and Requirements are of the configuration that they ran on.
	Builds       trial.Builds
	Requirements func(tfaddr.Provider) []workspace.Requirement
	Providers    []workspace.Provider
	// CLI is set if Terraform's own version is to change.
	CLI   *version.Version
	Moves []Move
	// Findings are by subject. A range of a subject that is listed comes to admit no release that has one of them,
	// and none after the selected one.
	Findings map[trial.Product][]*report.Report
}

// A Move makes a module call take another target. To is its version, if it has one.
type Move struct {
	Call    module.Call
	Subject subject.Subject
	Target  module.Target
	To      *version.Version
}

// A Draft is one root's edits.
type Draft struct {
	root  *Root
	files files
	edits []edit
	// demands are what each version asks of the constraints on it, which other roots may share.
	demands []demand
	lock    *lockDraft
	// obstacle is why these edits must not be made.
	obstacle error
	// bystander and uses are set for a root that was not tested.
	bystander string
	uses      func(path string) bool
}

// Refusal is the draft of a root whose answer allows no edits, which therefore stops those of all others.
func Refusal(format string, args ...any) *Draft { return &Draft{obstacle: fmt.Errorf(format, args...)} }

// Nothing is the draft of a root that is to stay as it is.
func Nothing() *Draft { return &Draft{} }

// Bystander is the draft of a root that was not run, and so keeps the files that it uses from being edited.
func Bystander(name string, uses func(path string) bool) *Draft {
	return &Draft{bystander: name, uses: uses}
}

// Asked reports whether the edits are to be made, and not only shown.
func (r *Root) Asked() bool { return r.asked }

// Draft finds the edits for a selection. What stands in their way is reported by Finish.
func (r *Root) Draft(ctx context.Context, selected Selection) *Draft {
	d := &Draft{root: r, files: files{}}
	d.obstacle = r.session.Journal.MaskError(d.fill(ctx, selected))
	return d
}

func (d *Draft) fill(ctx context.Context, selected Selection) error {
	if err := d.moveModules(ctx, selected); err != nil {
		return err
	}
	if selected.CLI != nil {
		if err := d.moveCLI(selected); err != nil {
			return err
		}
	}
	if err := d.readLock(); err != nil {
		return err
	}
	for _, p := range selected.Providers {
		if err := d.moveProvider(ctx, selected, p.Addr); err != nil {
			return err
		}
	}
	d.unlockUnused(selected)
	return d.hashEntries(ctx)
}

func uses(providers []workspace.Provider, provider tfaddr.Provider) bool {
	return slices.ContainsFunc(providers, func(p workspace.Provider) bool { return p.Addr == provider })
}

// Finish describes the edits of some roots, with paths from dir, and if asked makes all of them or none.
// It returns nil if there is nothing to tell. The error says that they were asked for and not made.
func Finish(ctx context.Context, dir string, asked bool, drafts ...*Draft) (*report.Write, error) {
	dir = realPath(dir)
	changes, obstacle := combine(drafts)
	result := describe(dir, changes, drafts)
	if len(result.Files) == 0 && !asked && !slices.ContainsFunc(drafts, (*Draft).isStuck) {
		return nil, nil
	}
	if asked && obstacle == nil {
		obstacle = commit(ctx, changes, drafts)
		result.Written = obstacle == nil && len(changes) > 0
	}
	if obstacle == nil {
		return result, nil
	}
	result.Obstacle = maskAll(drafts, strings.ReplaceAll(obstacle.Error(), dir+string(filepath.Separator), ""))
	if !asked {
		return result, nil
	}
	return result, errors.New("--write failed: " + result.Obstacle)
}

// In names the draft's root in its obstacle.
func (d *Draft) In(name string) *Draft {
	if d.obstacle != nil {
		d.obstacle = fmt.Errorf("in %s, %w", name, d.obstacle)
	}
	return d
}

// isStuck reports whether an answer names versions that cannot be written.
func (d *Draft) isStuck() bool { return d.root != nil && d.obstacle != nil }

// combine returns what the drafts do to each file, as far as that is known, and the first obstacle.
func combine(drafts []*Draft) (_ []change, obstacle error) {
	var edits []edit
	var demands []demand
	for _, d := range drafts {
		edits = append(edits, d.edits...)
		demands = append(demands, d.demands...)
		obstacle = cmp.Or(obstacle, d.obstacle)
	}
	met, err := meet(demands)
	if err != nil {
		return nil, cmp.Or(obstacle, err)
	}
	edits = append(edits, met.edits()...)
	for _, d := range drafts {
		edits = append(edits, d.lock.edits(met)...)
	}
	changes, err := changesOf(edits)
	obstacle = cmp.Or(obstacle, err)
	for _, d := range drafts {
		obstacle = cmp.Or(obstacle, d.forbids(changes))
	}
	return changes, obstacle
}

// forbids returns an error for a change to a file that a bystander uses, or that is not its root's own.
func (d *Draft) forbids(changes []change) error {
	for _, c := range changes {
		if d.uses != nil && d.uses(c.path) {
			return fmt.Errorf("%s also counts for %s, where the versions were not tested", c.path, d.bystander)
		}
		for _, f := range d.files {
			if f.path != c.path {
				continue
			}
			if err := d.root.checkOwn(f.path); err != nil {
				return err
			}
		}
	}
	return nil
}
