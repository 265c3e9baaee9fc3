package upgrade

import (
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// A dependency is a provider, a module or the CLI that has one build on the old side and another on the new.
type dependency struct {
	subject.Subject
	from, to trial.Build
	// fromName and toName are for people. A build that is no release of the subject has only a made-up name.
	fromName, toName string
	// present is the release that the work tree names, and places are where.
	present *version.Version
	places  []workspace.Requirement
	// calls are a module's, which all move together.
	calls []module.Call
	// withdrawn is the release that the work tree locks, if that cannot be had and to stands in for it.
	withdrawn *version.Version
	// stale is the release that the work tree locks, if its constraints do not allow that and to stands in for it.
	stale *version.Version
}

func between(s subject.Subject, from, to *version.Version) dependency {
	return dependency{Subject: s, from: s.At(from), to: s.At(to), fromName: from.String(), toName: to.String()}
}

// hasHistory reports whether both builds are releases of one thing, so that those between them can be searched.
func (d dependency) hasHistory() bool { return d.from.Version != nil && d.to.Version != nil }

// holds reports whether a symptom is about something in one of a module's calls, or about such a call.
func (d dependency) holds(s symptom.Symptom) bool {
	for _, call := range d.calls {
		inCall := func(address string) bool {
			return strings.HasPrefix(failure.WithoutKeys(address)+".", call.Address+".")
		}
		if slices.ContainsFunc(s.Addresses, inCall) || slices.ContainsFunc(s.Locations, call.Holds) {
			return true
		}
	}
	return false
}

// sides are what is compared.
type sides struct {
	// compared says which they are, in a sentence.
	compared string
	underWay bool
	// old is the work tree with the old build of every dependency.
	old trial.Builds
	// base is the base commit as it is, or nil if the old side has no code of its own.
	base   trial.Builds
	raised []dependency
	// followsFromBlocks reports whether a change only creates what the branch has added, or destroys what it has removed.
	followsFromBlocks func(symptom.Change) bool
	// inexact, if set, says which release stands in on the old side for one that cannot be had.
	inexact string
	// unjudged are the dependencies of which one side has no version that is known.
	unjudged []report.Dependency

	// home is the directory from which the places of versions are given.
	home string
	// unitFiles are the user's own, among those of a unit. It is nil for a plain root module.
	unitFiles map[string]*tflang.File
	siblings  siblings
}

// sidesOf lists the differences between a base and the work tree, and tells configs how to plan them.
func sidesOf(ctx context.Context, s session.Session, configs *configs, base, work side) (both sides, err error) {
	both = sides{compared: "The work tree is compared with " + base.name + ".", underWay: true}
	both.followsFromBlocks = func(c symptom.Change) bool { return followsFrom(base.own.Blocks, work.own.Blocks, c) }
	// The old builds must match the old lock file. They may well be installed still, as `init -upgrade` removes none.
	for provider, entry := range base.locks {
		s.Lab.Catalog.HoldTo(provider, entry, base.name)
	}
	if base.locks == nil && len(work.providers) > 0 {
		s.Journal.Note("There is no lock file at %s, so each provider's old version is the work tree's, "+
			"or else the newest that its constraints allowed.", base.name)
	}
	for i := range base.providers {
		both.inexact = cmp.Or(replaceWithdrawn(ctx, s, &base.providers[i]), both.inexact)
	}
	cli, err := cliOf(ctx, s, base, work)
	if err != nil {
		return both, err
	}
	both.add(cli)
	for _, is := range work.providers {
		d, err := providerOf(ctx, s, configs, base, work, is)
		if err != nil {
			return both, err
		}
		both.add(d)
	}
	for _, group := range groupCalls(changedCalls(base.own.Calls, work.own.Calls)) {
		d := moduleOf(session.ModuleOf(s.Lab, group[0].is), group)
		configs.addModule(d, group[0].was.Target())
		both.add(d)
	}
	if base.commit != "" {
		both.base = configs.addBase(base, cli.from)
	}
	return both, nil
}

func (s *sides) add(d dependency) {
	s.old = append(s.old, d.from)
	if d.from.String() != d.to.String() || d.withdrawn != nil {
		s.raised = append(s.raised, d)
	}
}

// cliOf takes the CLI's versions from the files that name them, or else from what the base requires.
func cliOf(ctx context.Context, s session.Session, base, work side) (dependency, error) {
	cli := s.Subjects.CLI
	to := cli.Pinned
	places := s.Subjects.Requirements(cli)
	if file := work.cliFile; file != nil {
		to = file.Version
		place := workspace.Requirement{File: file.Path, Line: file.Line, Constraints: subject.Exactly(to)}
		places = slices.Insert(places, 0, place)
	}
	from := to
	required := requiredVersion(base.snapshot)
	if base.cliFile != nil {
		from = base.cliFile.Version
	} else if !required.Check(to.Core()) && requiredVersion(work.snapshot).Check(to.Core()) {
		newest, err := cli.Newest(ctx, required.Check)
		if err != nil {
			return dependency{}, fmt.Errorf("%s requires another release of %s: %w", base.name, cli.Name, err)
		}
		from = cmp.Or(newest, to)
	}
	d := between(cli, from, to)
	d.present = to
	d.places = places
	return d, nil
}

func requiredVersion(config *workspace.Snapshot) (required version.Constraints) {
	for _, r := range config.Requirements(tfaddr.Provider{}) {
		required = append(required, r.Constraints...)
	}
	return required
}

func providerOf(
	ctx context.Context, s session.Session, configs *configs, base, work side, is subject.Subject,
) (d dependency, err error) {
	if is.Override != "" {
		s.Journal.Note("%s was left at your dev_overrides build.", is.Name)
		return dependency{Subject: is, from: is.Own(), to: is.Own()}, nil
	}
	locked := is.Pinned
	isWithdrawn := replaceWithdrawn(ctx, s, &is) != ""
	was, existed := formerProvider(base, work, is)
	if !existed || was.Override != "" {
		was = is
	}
	d = between(is, was.Pinned, is.Pinned)
	d.present = locked
	d.places = s.Subjects.Requirements(is)
	if isWithdrawn {
		d.withdrawn = locked
	}
	if inFile := work.locks.Version(is.Product.Provider); inFile != nil && !inFile.Equal(locked) {
		d.stale = inFile
	}
	if was.ID == is.ID {
		return d, nil
	}
	// The old provider plays the new one, so that the work tree's code runs as it is.
	d.fromName = was.Name + " " + was.Pinned.String()
	executable, err := configs.hold(ctx, was.Own())
	d.from = is.Local(d.fromName, executable)
	return d, err
}

// replaceWithdrawn pins a provider to a neighbour if its own release is no longer offered, and says that it has.
// That is the older one if it may be, as the newer could have the very symptom that an upgrade brings.
func replaceWithdrawn(ctx context.Context, s session.Session, p *subject.Subject) (note string) {
	if p.Override != "" {
		return ""
	}
	neighbours, _ := s.Subjects.StandInsFor(ctx, *p, subject.Bounds{}) // after an error, planning says what is wrong
	if len(neighbours) == 0 {
		return ""
	}
	near := slices.MinFunc(neighbours, release.Compare)
	note = fmt.Sprintf("%s %s is no longer offered, so %s was planned in its place.", p.Name, p.Pinned, near)
	s.Journal.Note("%s", note)
	p.Pinned = near
	return note
}

// groupCalls puts together the calls that have moved from one version of one module to one other.
func groupCalls(changes []callChange) (groups [][]callChange) {
	for _, change := range changes {
		alike := func(group []callChange) bool {
			return group[0].was.Target() == change.was.Target() && group[0].is.Target() == change.is.Target()
		}
		if i := slices.IndexFunc(groups, alike); i >= 0 {
			groups[i] = append(groups[i], change)
		} else {
			groups = append(groups, []callChange{change})
		}
	}
	return groups
}

func moduleOf(s subject.Subject, group []callChange) (d dependency) {
	was := group[0].was
	is := group[0].is
	sameModule := was.Origin() == is.Origin()
	if sameModule && was.Installed != nil && is.Installed != nil && !was.Installed.Equal(is.Installed) {
		d = between(s, was.Installed, is.Installed)
	} else {
		d = dependency{Subject: s, fromName: was.Label(), toName: is.Label()}
		// A source may hold a password, and the names of builds are saved as they are.
		d.from = s.Local(digestOf(was.Target().Source+was.Target().Version), "")
		d.to = s.Local(digestOf(is.Target().Source+is.Target().Version), "")
	}
	if !sameModule || d.fromName == d.toName {
		d.fromName = strings.TrimSpace(was.Source + " " + was.Target().Version)
		d.toName = strings.TrimSpace(is.Source + " " + is.Target().Version)
	}
	d.present = is.Installed
	for _, change := range group {
		d.calls = append(d.calls, change.is)
	}
	return d
}

func digestOf(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }
