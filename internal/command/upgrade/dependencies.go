package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/workspace"
)

// A dependency is a subject that has one version in the old set and another in the new.
type dependency struct {
	subject.Subject
	from, to *version.Version
	// present is the version that the configuration names today, and places are where.
	present *version.Version
	places  []workspace.Requirement
}

// sides are the two sets of dependencies to compare.
type sides struct {
	// compared says which they are, in a sentence.
	compared string
	underWay bool
	// all holds every dependency, raised or not, with the version of each side.
	all []dependency
	// unjudged are the dependencies of which one side has no version that is known.
	unjudged []report.Dependency
}

func (s sides) raised() []dependency {
	return slices.DeleteFunc(slices.Clone(s.all), func(d dependency) bool { return d.from.Equal(d.to) })
}

// presentOf lists the dependencies as the work tree names them, on both sides.
func presentOf(
	ctx context.Context, set subject.Set, named versions.Declared, j *journal.Journal,
) (all []dependency, err error) {
	if file := named.CLI; file != nil && !set.CLI.Unsearchable {
		place := workspace.Requirement{File: file.Path, Line: file.Line, Constraints: subject.Exactly(file.Version)}
		places := slices.Concat([]workspace.Requirement{place}, set.Requirements(set.CLI))
		all = append(all, dependency{Subject: set.CLI, present: file.Version, places: places})
	}
	for _, s := range slices.Concat(set.Providers, set.Modules) {
		present := s.Pinned
		if s.Override != "" {
			j.Note("%s was left at your dev_overrides build.", s.Name)
			continue
		}
		if present != nil && !s.Constraints.Check(present) { // the constraint was raised, and the lock file not yet
			if present, err = s.Newest(ctx, s.Constraints.Check); err != nil {
				return nil, err
			}
		}
		if present == nil {
			s.Pinned = nil
			return nil, s.Unpinnable()
		}
		all = append(all, dependency{Subject: s, present: present, places: set.Requirements(s)})
	}
	for i, d := range all {
		all[i].from = d.present
		all[i].to = d.present
	}
	return all, nil
}

// lowered returns the dependencies with the old side as an earlier version of the files names it.
func lowered(ctx context.Context, present []dependency, old, now versions.Declared) ([]dependency, error) {
	all := slices.Clone(present)
	for i, d := range all {
		from, err := oldVersion(ctx, d, old, now)
		if err != nil {
			return nil, err
		}
		all[i].from = cmp.Or(from, d.present)
	}
	return all, nil
}

// oldVersion returns nil for a dependency that the old files do not have, or give no other version.
func oldVersion(ctx context.Context, d dependency, old, now versions.Declared) (*version.Version, error) {
	var constraints version.Constraints
	switch {
	case d.IsCLI() && old.CLI != nil:
		return old.CLI.Version, nil
	case d.IsCLI():
		return nil, nil
	case d.IsModule():
		is := callAt(now, d.ID)
		was := formerCall(old, now, is)
		if was.Origin() != is.Origin() || was.Source == is.Source && was.Constraint == is.Constraint {
			return nil, nil
		}
		if exact := was.Exact(); exact != nil {
			return exact, nil
		}
		constraints, _ = version.NewConstraint(was.Constraint) // none for a branch or a commit
	default:
		constraints = old.Required[d.Product.Provider]
		locked := old.Locks.Version(d.Product.Provider)
		if old.Locks != nil && (locked == nil || constraints.Check(locked)) {
			return locked, nil
		}
	}
	if constraints.Check(d.present) {
		return nil, nil
	}
	return d.Newest(ctx, constraints.Check)
}

// toNewest returns the sides with the newest release of each dependency as the new one.
func toNewest(ctx context.Context, s investigate.Setting, present []dependency) (sides, error) {
	both := sides{all: slices.Clone(present)}
	for i, d := range present {
		newest, err := d.Newest(ctx, s.Spec.Bounds.Offers)
		err = cmp.Or(err, s.NewestUnknown(ctx, d.Subject))
		switch {
		case release.IsUnknown(err):
			s.Journal.Note("%s was left as it is: %v.", d.Name, err)
		case err != nil:
			both.unjudged = append(both.unjudged, report.Dependency{
				Subject: d.ID, From: d.present.String(), To: report.Unknown, Status: report.Untestable,
				Reason: s.Journal.Mask(fmt.Sprintf("Its newest release is not known: %v.", err)),
			})
		case newest != nil && release.Compare(newest, d.present) > 0:
			both.all[i].to = newest
		}
	}
	return both, ctx.Err()
}
