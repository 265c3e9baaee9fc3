package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// toNewest returns the sides for the question of how far one can go: the new one has the newest releases
// that init would accept together.
func toNewest(ctx context.Context, s session.Session, configs *configs, work side) (both sides, err error) {
	present, err := presentOf(ctx, s, configs, work)
	if err != nil {
		return both, err
	}
	for _, d := range present {
		if d.withdrawn != nil {
			both.inexact = fmt.Sprintf("%s %s is no longer offered.", d.Name, d.withdrawn)
			d.withdrawn = nil
		}
		if d.Override != "" || d.IsCLI() && work.cliFile == nil {
			both.add(d)
			continue
		}
		newest, err := d.Newest(ctx, s.Spec.Bounds.Offers)
		err = cmp.Or(err, s.NewestUnknown(ctx, d.Subject))
		switch {
		case release.IsUnknown(err):
			s.Journal.Note("%s was left as it is: %v.", d.Name, err)
		case err != nil:
			both.unjudged = append(both.unjudged, report.Dependency{
				Subject: d.ID, From: d.fromName, To: report.Unknown, Status: report.Untestable,
				Reason: s.Journal.Mask(fmt.Sprintf("Its newest release is not known: %v.", err)),
			})
		case newest != nil && release.Compare(newest, d.from.Version) > 0:
			d.moveTo(newest)
		}
		both.add(d)
	}
	return both, cmp.Or(both.fit(ctx, s, configs), ctx.Err())
}

func (d *dependency) moveTo(v *version.Version) {
	d.to = d.At(v)
	d.toName = v.String()
}

// presentOf lists the dependencies as the work tree has them, on both sides.
func presentOf(ctx context.Context, s session.Session, configs *configs, work side) ([]dependency, error) {
	cli, err := cliOf(ctx, s, work, work)
	if err != nil {
		return nil, err
	}
	all := []dependency{cli}
	for _, is := range work.providers {
		d, err := providerOf(ctx, s, configs, side{}, work, is)
		if err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	var unchanged []callChange
	for _, call := range work.own.Calls {
		if call.HasVersions() {
			unchanged = append(unchanged, callChange{call, call})
		}
	}
	for _, group := range groupCalls(unchanged) {
		installed := group[0].is.Installed
		d := between(session.ModuleOf(s.Lab, group[0].is), installed, installed)
		d.present = installed
		for _, change := range group {
			d.calls = append(d.calls, change.is)
		}
		configs.addModule(d, group[0].is.Target())
		all = append(all, d)
	}
	return all, nil
}

// fit lowers the new side until no module's requirements stand against it.
func (s *sides) fit(ctx context.Context, in session.Session, configs *configs) error {
	for {
		conflicts, err := configs.conflicts(ctx, raising(s.old, s.raised...))
		if err != nil || len(conflicts) == 0 {
			return err
		}
		lowered, err := s.resolve(ctx, in, configs, conflicts[0])
		if err != nil || lowered == nil {
			return err // if the present versions conflict too, their plan says so
		}
		in.Journal.Note("%s goes only as far as %s, as %s.", lowered.Name, lowered.toName, conflicts[0].why)
		s.raised = slices.DeleteFunc(s.raised, func(d dependency) bool { return d.from.String() == d.to.String() })
	}
}

// resolve lowers the provider in a conflict if that helps, or else the module. It returns nil if neither is raised.
func (s *sides) resolve(ctx context.Context, in session.Session, configs *configs, c conflict) (*dependency, error) {
	if i := indexOf(s.raised, c.required); i >= 0 {
		d := &s.raised[i]
		allowed, err := d.Newest(ctx, func(v *version.Version) bool {
			return in.Spec.Bounds.Offers(v) && c.limits.Check(v) && v.LessThan(d.to.Version) && !v.LessThan(d.from.Version)
		})
		if allowed != nil {
			d.moveTo(allowed)
		}
		if err != nil || allowed != nil {
			return d, err
		}
	}
	i := indexOf(s.raised, c.module)
	if i < 0 {
		return nil, nil
	}
	d := &s.raised[i]
	offered, err := d.Offered(ctx, in.Spec.Bounds)
	if err != nil {
		return nil, err
	}
	older := slices.DeleteFunc(offered, func(v *version.Version) bool {
		return !v.GreaterThan(d.from.Version) || !v.LessThan(d.to.Version)
	})
	// A module's requirements rise with its version.
	fitting := sort.Search(len(older), func(n int) bool {
		conflicts, fault := configs.conflicts(ctx, raising(s.old, s.raised...).With(d.At(older[n])))
		err = cmp.Or(err, fault)
		return slices.ContainsFunc(conflicts, func(other conflict) bool { return other.module == c.module })
	})
	d.moveTo(append([]*version.Version{d.from.Version}, older...)[fitting])
	return d, err
}

func indexOf(all []dependency, product trial.Product) int {
	return slices.IndexFunc(all, func(d dependency) bool { return d.Product == product })
}
