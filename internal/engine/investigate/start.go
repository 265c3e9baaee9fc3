package investigate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A firstRun is the first thing to run.
type firstRun struct {
	probe.Request
	// suspects are the subjects that may be at fault: one, or every provider if nothing says which.
	suspects []subject.Subject
	// named is set if the user or their paste named the release, so that no other may take its place.
	named bool
	// noSubject is set if nothing yet says whose version matters.
	noSubject bool
}

// unknownSubject labels the user's own run then.
const unknownSubject = "start"

// firstRunOf works out the start release, as far as that can be done before anything has run.
func firstRunOf(ctx context.Context, s Setting) (firstRun, error) {
	suspect, known, err := presumedSubject(ctx, s)
	if err != nil {
		return firstRun{}, err
	}
	if !known {
		builds, err := s.Subjects.Builds()
		request := probe.Request{Label: unknownSubject, Builds: builds, ReadChanges: true, Reading: trial.UnlessFailed}
		return firstRun{Request: request, suspects: s.Subjects.Providers, noSubject: true}, err
	}
	o := firstRun{suspects: []subject.Subject{suspect}}
	v, err := namedRelease(ctx, s, suspect)
	if err != nil {
		return o, err
	}
	o.named = v != nil && (!suspect.Withdrawn() || !v.Equal(suspect.Pinned))
	if !o.named {
		v = suspect.Release()
		err = suspect.Unpinnable()
		if err != nil {
			return o, err
		}
		if s.Spec.Origin.Reported != nil && suspect.Product.IsProvider() {
			if v, err = reportedRelease(ctx, s, suspect); err != nil {
				return o, err
			}
		}
	}
	if err := suspect.MustHave(ctx, v); err != nil {
		return o, cmp.Or(s.NewestUnknown(ctx, suspect), err) // an old list does not show that it is gone
	}
	o.Request, err = s.Request(suspect.At(v))
	o.ReadChanges = true
	o.Reading = trial.UnlessFailed // for the answer, should the plan succeed
	return o, err
}

func (s Setting) showVerdict(r probe.Request, verdict trial.Verdict, took time.Duration) {
	s.Journal.Verdict(r.Builds.Of(r.Subject), r.Label, verdict, took)
}

// Request asks for the user's own run, with one build in another's place.
func (s Setting) Request(build trial.Build) (probe.Request, error) {
	builds, err := s.Subjects.Builds(build)
	return probe.Request{Label: build.String(), Builds: builds, Subject: build.Product}, err
}

// UpgradedSubject returns the subject whose good release the user has named, and whether that is older than the start.
func UpgradedSubject(ctx context.Context, s Setting) (_ subject.Subject, isUpgrade bool, err error) {
	o, err := firstRunOf(ctx, s)
	if err != nil {
		return subject.Subject{}, false, err
	}
	good := s.Spec.Bounds.Good
	upgraded := o.suspects[0]
	if len(o.suspects) > 1 {
		upgraded, err = s.Subjects.Having(ctx, good)
		if err != nil {
			return upgraded, false, fmt.Errorf("--good %s %w", good, err)
		}
	}
	start := o.Builds.Of(upgraded.Product).Version
	if start == nil || release.Compare(good, start) > 0 {
		return upgraded, false, nil
	}
	return upgraded, true, upgraded.MustHave(ctx, good)
}

// presumedSubject is the subject, where the flags or the configuration leave no doubt.
func presumedSubject(ctx context.Context, s Setting) (_ subject.Subject, known bool, err error) {
	given := s.Spec.Subject
	set := s.Subjects
	pasted := s.Spec.Pasted().Failure
	switch {
	case given.Provider != "":
		provider, err := set.Find(given.Provider)
		return provider, true, err
	case given.Module != "":
		return set.Modules[0], true, nil
	case given.CLI || len(set.Providers) == 0 || pasted != nil && pasted.Core:
		return set.CLI, true, nil
	case len(set.Providers) == 1:
		only := set.Providers[0]
		unreleased := only.Pinned == nil && only.Override != ""
		return only, !unreleased || s.Spec.Start.Given(), nil
	case pasted != nil:
		if crashed, found := set.Crashed(*pasted); found {
			return crashed, true, nil
		}
	}
	if !s.Spec.Start.Given() {
		return subject.Subject{}, false, nil
	}
	if s.Spec.Start.Version == nil {
		return subject.Subject{}, false,
			fmt.Errorf("--bad %s fits any provider: add --provider (%s), or --core", s.Spec.Start, set.Names())
	}
	having, err := set.Having(ctx, s.Spec.Start.Version)
	if err != nil {
		return having, false, fmt.Errorf("--bad %s %w\n\nIf it is a release of Terraform, add --core", s.Spec.Start, err)
	}
	return having, true, nil
}

// namedRelease is the start release that --bad or the text of --like names, or nil.
func namedRelease(ctx context.Context, s Setting, suspect subject.Subject) (*version.Version, error) {
	if s.Spec.Start.Newest {
		v, err := suspect.Newest(ctx, s.Spec.Bounds.Offers)
		if err == nil && v == nil {
			err = fmt.Errorf("--bad latest: no release of %s fits: widen --versions, or add --prerelease", suspect.Name)
		}
		return v, err
	}
	if s.Spec.Start.Version != nil {
		return s.Spec.Start.Version, nil
	}
	v := suspect.NamedIn(s.Spec.Pasted().Cleaned)
	if v != nil && suspect.MustHave(ctx, v) != nil {
		if !v.Equal(suspect.Pinned) {
			s.Journal.Note("The pasted text names release %s, which is not available, "+
				"so the configuration's own was used.", v)
		}
		return nil, nil
	}
	return v, nil
}

// reportedRelease is the release that the input's report names, or the nearest that is available.
// If it names none, it is the newest that the configuration and the bounds allow.
func reportedRelease(ctx context.Context, s Setting, suspect subject.Subject) (*version.Version, error) {
	own := suspect.Release()
	bounds := s.Spec.Bounds
	named := slices.Contains(s.Spec.Origin.Reported.Versioned, suspect.ID)
	if (named || bounds.Allows(own)) && suspect.MustHave(ctx, own) == nil {
		return own, nil
	}
	offered, err := suspect.Offered(ctx, bounds)
	if err != nil {
		return nil, err
	}
	offered = slices.DeleteFunc(offered, bounds.Good.Equal)
	if len(offered) == 0 {
		return nil, fmt.Errorf("no release of %s is left to start from: widen --versions, or give --bad", suspect.Name)
	}
	return nearest(offered, own), nil
}

// nearest returns the first of the releases that is newer than v, or else the newest.
func nearest(releases []*version.Version, v *version.Version) *version.Version {
	i, _ := slices.BinarySearchFunc(releases, v, release.Compare)
	return releases[min(i, len(releases)-1)]
}

// standIns lists what to try if the first run does not fail, since people have often rolled back by the time they
// ask: the release behind each dev_overrides entry, the one on the other side of a withdrawn release,
// and the newest release. With --all, every release follows.
func (o firstRun) standIns(ctx context.Context, s Setting) (builds []trial.Build, allListed bool) {
	var rest []trial.Build
	allListed = true
	for _, suspect := range o.suspects {
		if suspect.IsCLI() && !s.Spec.Subject.CLI {
			continue
		}
		ran := o.Builds.Of(suspect.Product).Version
		if ran == nil && suspect.Pinned != nil {
			ran = suspect.Release()
			builds = append(builds, suspect.At(ran))
		}
		var beside *version.Version
		if len(suspect.StandIns) > 1 && !o.named {
			beside = suspect.StandIns[1]
			builds = append(builds, suspect.At(beside))
		}
		offered, err := suspect.Offered(ctx, s.Spec.Bounds)
		err = cmp.Or(err, s.NewestUnknown(ctx, suspect))
		if err != nil {
			s.Journal.Note("The newest release of %s was not tried: %v.", suspect.Name, err)
			wanted := !o.named || s.Spec.All
			allListed = allListed && (!wanted || release.IsUnknown(err))
		}
		for i := len(offered) - 1; i >= 0 && ran != nil; i-- {
			switch order := release.Compare(offered[i], ran); {
			case offered[i].Equal(beside):
			case i == len(offered)-1 && order > 0 && !o.named:
				builds = append(builds, suspect.At(offered[i]))
			case order != 0 && s.Spec.All:
				rest = append(rest, suspect.At(offered[i]))
			}
		}
	}
	return append(builds, rest...), allListed
}
