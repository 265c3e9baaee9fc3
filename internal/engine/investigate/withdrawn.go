package investigate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// WithStandIns returns the setting with stand-ins for each provider whose locked release has been withdrawn,
// but for the products given, whose own releases are not needed.
func (s Setting) WithStandIns(ctx context.Context, except ...trial.Product) Setting {
	providers := slices.Clone(s.Subjects.Providers)
	named, _ := s.Subjects.Find(s.Spec.Subject.Provider) // the start says what is wrong with the name
	var asking sync.WaitGroup
	for i, p := range providers {
		only := len(providers) == 1 && !s.Spec.Subject.CLI && s.Spec.Subject.Module == ""
		searched := only || p.Product == named.Product
		if slices.Contains(except, p.Product) || p.Override != "" && !searched {
			continue
		}
		var bounds subject.Bounds
		if searched {
			bounds = s.Spec.Bounds
		}
		asking.Go(func() {
			// A source that is down has withdrawn nothing. The first run that needs it says so.
			standIns, err := s.Subjects.StandInsFor(ctx, p, bounds)
			if err != nil || len(standIns) == 0 || s.NewestUnknown(ctx, p) != nil {
				return
			}
			if s.Spec.Origin.Reported != nil { // what was reported is likelier to be there still than to be older
				slices.SortFunc(standIns, func(a, b *version.Version) int { return release.Compare(b, a) })
			}
			providers[i].StandIns = standIns
		})
	}
	asking.Wait()
	s.Subjects.Providers = providers
	return s
}

// StandInNote says which release has taken the place of a withdrawn one.
func StandInNote(p subject.Subject) string {
	note := fmt.Sprintf("The lock file has %s %s, which its source does not list and which is not installed, "+
		"so %s stands in", p.Name, p.Pinned, p.Release())
	if !p.Constraints.Check(p.Release()) {
		return note + ", although the version constraints do not allow it."
	}
	return note + "."
}

// A standIn is a release that ran because the one that a lock file or a report names could not be had.
type standIn struct {
	of   subject.Subject
	used *version.Version
}

// stoodIn returns the stand-ins among a first run's providers.
func (o firstRun) stoodIn(s Setting) (standIns []standIn) {
	reported := s.Spec.Origin.Reported
	for _, p := range s.Subjects.Providers {
		used := o.Builds.Of(p.Product).Version
		chosen := o.named && o.Subject == p.Product
		wanted := p.Withdrawn() || reported != nil && slices.Contains(reported.Versioned, p.ID)
		if wanted && !chosen && used != nil && p.Pinned != nil && !used.Equal(p.Pinned) {
			standIns = append(standIns, standIn{of: p, used: used})
		}
	}
	return standIns
}

func (other standIn) note(sp spec.Spec) string {
	if sp.Origin.Reported == nil {
		return StandInNote(other.of)
	}
	return fmt.Sprintf("The text names %s %s, which is not available, so %s was used. --bad names another.",
		other.of.Name, other.of.Pinned, other.used)
}

// stepAfterMiss is the advice when the failure did not show on the stand-in.
func (other standIn) stepAfterMiss(sp spec.Spec) string {
	p := other.of
	if sp.Origin.Reported != nil {
		return fmt.Sprintf("Nothing was shown about %s %s itself. If the text is right about that release, "+
			"name a --mirror that has it.", p.Name, p.Pinned)
	}
	return fmt.Sprintf("Nothing was shown about %s %s itself, which may have been withdrawn for this failure. "+
		"Move to another release, such as %s, with `terraform init -upgrade`. To test %[2]s, run tfbisect where it is "+
		"still installed, or name a --mirror that has it.", p.Name, p.Pinned, other.used)
}
