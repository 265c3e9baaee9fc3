package investigate

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func seconds(d time.Duration) float64 { return math.Round(d.Seconds()*100) / 100 }

// newReport fills in what every answer has.
func (s *session) newReport(outcome report.Outcome) *report.Report {
	r := &report.Report{
		FormatVersion: report.FormatVersion, Outcome: outcome, Command: s.command(), Fenced: s.fenced(),
		Failure: s.publishable(s.Want), Expected: s.publishable(s.like),
		CLI: s.cli.String(), Platform: runtime.GOOS + "_" + runtime.GOARCH, Providers: map[string]string{},
		Invocation: s.invocation(), Tool: s.env.Version,
	}
	if s.Start != nil {
		r.Start, r.Subject = s.Start.String(), s.subjectName()
		r.LocalName = s.pinOf(s.subject()).LocalName
		if r.Subject != report.OpenTofu {
			r.Repository = s.catalog.Repository(s.subject())
		}
		if t := s.Tallies[r.Start]; t != nil {
			r.Probes = []report.Probe{s.probeReport(r.Start, t)}
		}
	}
	for _, p := range s.pins {
		if p.Addr.String() == r.Subject {
			continue
		}
		if r.Providers[p.Addr.String()] = fmt.Sprint(p.version); p.local != "" {
			r.Providers[p.Addr.String()] = "dev_overrides"
		}
	}
	s.finish(r)
	return r
}

// finish brings a report's notes and time up to date.
func (s *session) finish(r *report.Report) {
	r.Notes, r.Seconds = slices.Clone(s.Notes), seconds(time.Since(s.began))
}

func (s *session) subjectName() string {
	switch {
	case s.Subject != "":
		return s.Subject
	case s.cli.Tofu:
		return report.OpenTofu
	}
	return report.Terraform
}

// publishable masks a failure once more, with every secret learned since it was seen.
func (s *session) publishable(f *failure.Failure) *failure.Failure {
	if f == nil {
		return nil
	}
	masked := *f
	masked.Message, masked.Trace, masked.Addresses = s.masker.Mask(f.Message), s.masker.Mask(f.Trace), nil
	for _, address := range f.Addresses {
		masked.Addresses = append(masked.Addresses, s.masker.Mask(address))
	}
	return &masked
}

func (s *session) probeReport(name string, t *tally) report.Probe {
	return report.Probe{Version: name, Verdict: t.Verdict, Reason: s.masker.Mask(t.Reason), Fenced: s.fenced(), Seconds: seconds(t.Took), Runs: t.Runs}
}

// invocation is the command line, fit to be posted.
func (s *session) invocation() string {
	var args []string
	for _, arg := range s.env.Args {
		if arg != "--resume" {
			args = append(args, s.masker.Mask(arg))
		}
	}
	return strings.ReplaceAll(shellquote.Join(args...), ` \~/`, " ~/")
}

// searchReport is the answer of a search, finished or not.
func (s *session) searchReport(h *history, outcome report.Outcome) *report.Report {
	r := s.newReport(outcome)
	known := s.known(h)
	r.Releases, r.Exhaustive, r.Intermittent, r.Probes = h.names(), len(known) == len(h.releases), s.intermittence(), nil
	for i, name := range r.Releases {
		if known[i] != "" {
			r.Probes = append(r.Probes, s.probeReport(name, s.Tallies[name]))
		}
	}
	if outcome == report.Found && s.everywhere() {
		r.Outcome = report.Everywhere
		if len(h.releases) < len(h.all) {
			s.note("--versions or --good left releases out, and one of those may work.")
			s.finish(r)
		}
		return r
	}
	older, newer := h.search.Edges(known)
	r.Introduced, r.Before, r.LastGood = h.end(older, -1)
	r.LastBad, r.After, r.Fixed = h.end(newer, +1)
	r.Pin = report.Constraint(r)

	if t := s.Tallies[fmt.Sprint(s.good)]; s.good != nil && t != nil && t.Verdict != bisect.Good {
		s.note("--good %s does not work: it is %s.", s.good, t.Verdict)
	}
	if hits, _ := s.sightings(); outcome == report.Found && s.Repeat == 0 && hits < steadyAfter {
		s.note("The failure was seen only %d times, so it may be intermittent.", hits)
	}
	for _, name := range []*string{r.LastGood, r.Fixed} {
		if name != nil && s.Tallies[*name].Diff != nil {
			s.note("With %s, %s.", *name, s.Tallies[*name].Diff.Message)
		}
	}
	s.finish(r)
	return r
}

// everywhere reports whether a failure looks like no release's doing, because no
// release tested works. Releases word a refused login each in their own way, so
// other errors show nothing.
func (s *session) everywhere() bool {
	if s.pointsAtSubject() {
		return false
	}
	for _, t := range s.Tallies {
		if t.Verdict == bisect.Good || t.Verdict == bisect.Different && (s.Want.Kind != failure.Error || t.Crashed) {
			return false
		}
	}
	return true
}

// pointsAtSubject reports whether the failure is the subject's bug whatever other
// releases do: its own crash, or an error that Terraform blames on it.
func (s *session) pointsAtSubject() bool {
	if s.Want.Kind != failure.Crash {
		return failure.Diagnostic{Summary: s.Want.Message}.BlamesProvider() && slices.Contains(s.owners(s.Want.Addresses), s.subject())
	}
	if crashed, known := s.crashedProvider(s.Want); known {
		return crashed == s.subject()
	}
	return s.Want.Core == (s.Subject == "")
}

// end gives the JSON fields of one edge.
func (h *history) end(edge bisect.Edge, dir int) (bad, beside, good *string) {
	if edge.Good >= 0 {
		good = new(h.name(edge.Good))
	}
	var neighbour *version.Version
	if i, _ := indexOf(h.all, h.releases[edge.Bad].Version); i+dir >= 0 && i+dir < len(h.all) {
		neighbour = h.all[i+dir].Version
	}
	word := string(edge.Beside)
	switch {
	case !edge.Settled:
		word = report.Open
	case neighbour == nil:
		word = report.None
	case word == "" || release.Compare(neighbour, h.releases[edge.Bad+dir].Version) != 0:
		word = report.Bounded
	}
	return new(h.name(edge.Bad)), &word, good
}
