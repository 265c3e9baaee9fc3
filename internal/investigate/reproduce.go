package investigate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A miss is a start that did not show the failure asked for.
type miss struct {
	start  *result
	newest []*result // the newest releases, tried in its place
}

// reproduce finds the subject, the start release and its failure, or says how that missed.
func (s *session) reproduce(ctx context.Context) (*miss, error) {
	start, explicit, err := s.firstTarget(ctx)
	if err != nil {
		return nil, err
	}
	if start.version != nil && !s.startOnly {
		s.getAhead(ctx, start)
	}
	seen, err := s.observe(ctx, start)
	if err != nil {
		return nil, err
	}
	if s.sought(seen.last) {
		return nil, s.adopt(ctx, seen)
	}
	s.early.stop()
	m := &miss{start: seen.last}
	s.show(m.start)
	if explicit || seen.last.Cut != "" {
		return m, s.startFault(m.start)
	}

	// People have often rolled back by the time they ask.
	for _, t := range s.newestTargets(ctx, start) {
		seen, err := s.observe(ctx, t)
		if err != nil {
			return nil, err
		}
		chosen := s.match != nil || s.like != nil || s.FailOn != "" || s.Script != ""
		if s.sought(seen.last) && (chosen || seen.last.Failure.Kind == failure.Crash) {
			if pinned := s.pinOf(t.product); pinned.local == "" && !m.start.Complete {
				s.note("The pinned release, %s, does not show the failure, so the search started at %s.", pinned.version, t)
			} else if pinned.local == "" {
				s.note("The pinned release, %s, works, so the search started at the newest, %s.", pinned.version, t)
			}
			return nil, s.adopt(ctx, seen)
		}
		s.show(seen.last)
		m.newest = append(m.newest, seen.last)
	}
	return m, s.startFault(m.start)
}

func (s *session) show(res *result) {
	verdict, reason := s.describe(res)
	if f := s.failureOf(res); f != nil && f.Kind == failure.Script {
		verdict, reason = bisect.Different, f.Message
	}
	s.announce(res.target.String(), verdict, s.masker.Mask(reason), res.total)
}

// startFault is the error for a start release that could not be tested at all.
func (s *session) startFault(res *result) error {
	verdict, reason := s.describe(res)
	switch {
	case verdict != bisect.Untestable || res.Fence != nil && res.Cut == "":
		return nil
	case res.Cut != "":
		return fmt.Errorf("the start release %s: raise --timeout if it needs longer, or see its output with --verbose", res.Cut)
	case res.Failure != nil && !slices.ContainsFunc(res.Failure.Errors, failure.Diagnostic.CannotLoad):
		return nil
	}
	return fmt.Errorf("the start release cannot be tested (%s): name another with --bad", reason)
}

// sought reports whether a run shows a failure that the options ask about.
func (s *session) sought(res *result) bool {
	f := s.failureOf(res)
	switch {
	case f == nil:
		return false
	case s.match != nil:
		return s.matches(res)
	case s.like != nil:
		return failure.Resembles(s.like, f)
	case s.FailOn != "":
		return f.Kind == failure.Diff
	}
	return !slices.ContainsFunc(f.Errors, failure.Diagnostic.CannotLoad) || f.Kind == failure.Crash
}

// firstTarget is the start release, as far as it is known before anything has
// run. It is explicit if the user named it.
func (s *session) firstTarget(ctx context.Context) (t target, explicit bool, err error) {
	product, known, err := s.presumedSubject(ctx)
	if err != nil || !known {
		return target{}, false, err
	}
	t = target{product: product, version: s.bad}
	if t.version == nil && s.like != nil {
		t.version = s.pastedRelease(ctx, product)
	}
	if t.version == nil {
		p := s.pinOf(product)
		if t.version = p.version; p.missing != nil {
			return t, false, p.missing
		}
		if product == release.Terraform || s.catalog.Ready(product, t.version) {
			return t, false, nil
		}
	} else {
		explicit = true
	}
	return t, explicit, s.mustExist(ctx, product, t.version)
}

// newestTargets lists the newest release of each possible subject, where that has not run yet.
func (s *session) newestTargets(ctx context.Context, start target) (targets []target) {
	var products []tfaddr.Provider
	for _, p := range s.pins {
		if start.version == nil || p.Addr == start.product {
			products = append(products, p.Addr)
		}
	}
	if s.Core {
		products = []tfaddr.Provider{release.Terraform}
	}
	for _, product := range products {
		p := s.pinOf(product)
		if p.local != "" && start.version == nil && p.version != nil {
			targets = append(targets, target{product: product, version: p.version})
		}
		releases, err := s.catalog.List(ctx, product)
		if err != nil {
			s.note("The newest release of %s was not tried: %v.", s.nameOf(product), err)
			continue
		}
		v := newest(releases, func(v *version.Version) bool { return s.allows(v) && (v.Prerelease() == "" || s.Prerelease) })
		if v != nil && p.version != nil && release.Compare(v, p.version) > 0 {
			targets = append(targets, target{product: product, version: v})
		}
	}
	return targets
}

// adopt makes an observed failure the one to look for.
func (s *session) adopt(ctx context.Context, seen *observation) error {
	res := seen.last
	want := s.failureOf(res)
	if want.Kind == failure.Script && (res.ExitCode == 126 || res.ExitCode == 127) {
		return fmt.Errorf("the script could not be run (exit %d): %s", res.ExitCode, strings.TrimSpace(res.Output))
	}
	subject, err := s.subjectOf(res, want)
	if err != nil {
		return err
	}
	start := res.target
	if !start.replaces(subject) {
		s.early.stop()
		p := s.pinOf(subject)
		if start = (target{product: subject, version: p.version}); p.missing != nil {
			return p.missing
		}
		if res.target.version != nil && !res.target.version.Equal(s.pinOf(res.target.product).version) {
			return fmt.Errorf("with %s %s the failure is in %s: pin that release in the configuration, or name the subject with --provider or --core\n\n%s",
				s.nameOf(res.target.product), res.target, s.nameOf(subject), want.Message)
		}
		if p.local != "" { // what failed was the user's own build, not a release
			if seen, err = s.observe(ctx, start); err != nil {
				return err
			}
			if !s.sought(seen.last) {
				return fmt.Errorf("only your dev_overrides build of %s fails, and release %s does not: compare them with `tfbisect check`", s.nameOf(subject), start)
			}
			return s.adopt(ctx, seen)
		}
	}
	if s.pinOf(subject).local != "" {
		s.note("Your dev_overrides entry for %s was set aside, so that its releases could be tried.", s.nameOf(subject))
	}
	s.setSubject(subject)
	s.Start = start.version
	return s.lookFor(ctx, want, seen)
}

// lookFor sets the failure that the start release showed as the one to judge by.
func (s *session) lookFor(ctx context.Context, want *failure.Failure, seen *observation) error {
	res := seen.last
	s.mu.Lock()
	s.Want, s.StartTook, s.FailedInApply = want, res.total, res.applied
	if res.Fence != nil {
		s.watch(res)
	}
	s.mu.Unlock()
	if s.applies() && !res.applied {
		s.early.stop() // those runs went on to an apply that has no bearing
	}
	if want.Kind == failure.Crash && mayBeTheFence(res) {
		s.note("The fence refused a call before the start release crashed. If your own crash has another trace, the refusal may be what causes this one.")
	}
	s.announced.Do(func() { s.say("Reproduced on %s %s", s.nameOf(s.subject()), s.Start) })
	return s.keep(ctx, seen)
}

// watch picks the changes whose progress tells a fenced release's verdict.
func (s *session) watch(res *result) {
	s.ApplyTook = res.Took
	for address := range res.Started {
		if !res.Finished[address] && (len(s.Want.Addresses) == 0 || slices.Contains(s.Want.Addresses, address)) {
			s.Watched = append(s.Watched, address)
		}
	}
	if slices.Sort(s.Watched); len(s.Watched) == 0 {
		s.Watched = s.Want.Addresses
	}
}
