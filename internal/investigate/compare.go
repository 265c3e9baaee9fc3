package investigate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Comparison names the two builds of a check.
type Comparison struct {
	candidate, baseline *version.Version
	local               string // the candidate's path, if it is no release
}

// NewComparison reads --candidate, a version or a path, and --baseline, which may be empty.
func NewComparison(candidate, baseline string) (c Comparison, err error) {
	if c.baseline, err = parseVersion("--baseline", baseline); err != nil {
		return c, err
	}
	if c.candidate, err = version.NewSemver(candidate); err == nil {
		return c, nil
	}
	if _, err := os.Stat(candidate); err != nil {
		return c, fmt.Errorf("--candidate %q is neither a version nor a build: %w", candidate, err)
	}
	c.local, err = filepath.Abs(candidate)
	return c, err
}

// Compare runs one configuration on the candidate and the baseline, and bisects a
// regression. Whatever goes wrong makes the case untestable.
func Compare(ctx context.Context, name string, options Options, c Comparison, env Env) report.Case {
	began := time.Now()
	result := report.Case{Name: name, Fenced: options.fenced()}
	s, err := newSession(options, env)
	if err == nil {
		defer s.close()
		s.label = name + ": "
		err = s.masked(s.compare(ctx, c, &result))
	}
	if err != nil && result.Status == report.Regressed {
		result.Reason += " (the search for its first release stopped: " + err.Error() + ")"
	} else if err != nil {
		result.Status, result.Reason = report.Untestable, err.Error()
	}
	result.Seconds = seconds(time.Since(began))
	return result
}

func (s *session) compare(ctx context.Context, c Comparison, out *report.Case) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	candidate, baseline, err := s.contenders(ctx, c)
	if err != nil {
		return err
	}
	s.setSubject(candidate.product)
	out.Subject, out.Baseline = s.Subject, baseline.String()
	if err := s.findPathBound(ctx, baseline); err != nil {
		return err
	}
	now, err := s.worstOf(ctx, candidate)
	if err != nil {
		return err
	}
	before, err := s.worstOf(ctx, baseline)
	if err != nil {
		return err
	}
	var f *failure.Failure
	out.Status, out.Reason, f = s.status(ctx, before, now)
	out.Reason, out.Failure = s.masker.Mask(out.Reason), s.publishable(f)
	if out.Status != report.Regressed {
		return nil
	}
	return s.bisectRegression(ctx, before, now, f, out)
}

// contenders finds the subject, and its two builds.
func (s *session) contenders(ctx context.Context, c Comparison) (candidate, baseline target, err error) {
	subject, err := s.checkedProvider(ctx, c)
	if err != nil {
		return candidate, baseline, err
	}
	candidate, baseline = target{product: subject, version: c.candidate}, target{product: subject, version: c.baseline}
	if c.local != "" {
		candidate.name = "candidate"
		candidate.executable, err = s.placeBuild(c.local, subject)
	} else {
		err = s.mustExist(ctx, subject, c.candidate)
	}
	if err != nil {
		return candidate, baseline, err
	}
	if baseline.version != nil {
		return candidate, baseline, s.mustExist(ctx, subject, baseline.version)
	}
	releases, err := s.catalog.List(ctx, subject)
	baseline.version = newest(releases, func(v *version.Version) bool {
		return v.Prerelease() == "" && (c.candidate == nil || release.Compare(v, c.candidate) < 0)
	})
	if err == nil && baseline.version == nil {
		err = fmt.Errorf("%s has no release before the candidate: give --baseline", s.nameOf(subject))
	}
	return candidate, baseline, err
}

func (s *session) checkedProvider(ctx context.Context, c Comparison) (tfaddr.Provider, error) {
	if s.Provider != "" {
		return s.findProvider(s.Provider)
	}
	fitting := slices.DeleteFunc(slices.Clone(s.pins), func(p pin) bool {
		if info, err := os.Stat(c.local); err == nil && info.IsDir() {
			return executableIn(c.local, p.Addr) == ""
		}
		if m := providerType.FindStringSubmatch(filepath.Base(c.local)); m != nil {
			return m[1] != p.Addr.Type
		}
		return len(s.pins) > 1 && c.candidate != nil && s.mustExist(ctx, p.Addr, c.candidate) != nil
	})
	if len(fitting) != 1 {
		return tfaddr.Provider{}, errors.New("the candidate does not fit exactly one of this case's providers: give --provider, or set provider in its tfbisect.hcl")
	}
	return fitting[0].Addr, nil
}

// placeBuild returns a path under which Terraform finds a local build, and no other.
func (s *session) placeBuild(path string, p tfaddr.Provider) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if found := executableIn(path, p); found != "" {
			return found, nil
		}
		return "", fmt.Errorf("%s holds no file named terraform-provider-%s: give the build's own path", path, p.Type)
	}
	if executableIn(filepath.Dir(path), p) == path {
		return path, nil
	}
	name := filepath.Base(path)
	if !strings.HasPrefix(name, "terraform-provider-"+p.Type+"_") {
		name = "terraform-provider-" + p.Type + filepath.Ext(name)
	}
	link := filepath.Join(s.work.Dir, "candidate", name)
	return link, errors.Join(os.Mkdir(filepath.Dir(link), 0o700), os.Symlink(path, link))
}

// worstOf runs a target until it fails or --repeat is used up.
func (s *session) worstOf(ctx context.Context, t target) (res *result, err error) {
	for range s.Repeats {
		if res, err = s.attempt(ctx, t, mode{changes: true}); err != nil || res.Failure != nil || res.Cut != "" {
			break
		}
	}
	return res, err
}

// bisectRegression searches the releases for a failure that the candidate has and the baseline lacks.
func (s *session) bisectRegression(ctx context.Context, before, now *result, f *failure.Failure, out *report.Case) error {
	s.Want, s.Start, s.Provider = f, now.target.version, s.Subject
	now.applied = now.applied && s.FailOn == "" // a plan shows an unwanted change
	s.FailedInApply = now.applied
	seen := &observation{last: now}
	if now.target.version == nil { // a local build: has any release got it yet?
		releases, err := s.catalog.List(ctx, s.subject())
		s.Start = newest(releases, func(v *version.Version) bool { return v.Prerelease() == "" })
		if err != nil || s.Start == nil || s.Start.Equal(before.target.version) {
			return err
		}
		if seen, err = s.observe(ctx, s.start()); err != nil {
			return err
		}
		if verdict, _ := s.judge(ctx, seen.last); verdict != bisect.Bad {
			out.Reason += fmt.Sprintf(" (the newest release, %s, does not have this)", s.Start)
			return nil
		}
	}
	s.good, s.Bad, s.Good = before.target.version, s.Start.String(), before.target.String()
	s.env.Args = s.runArgs()
	if err := s.beginRun(); err != nil {
		return err
	}
	if err := s.lookFor(ctx, f, seen); err != nil {
		return err
	}
	r, err := s.searchAndReport(ctx)
	if out.Bisect = r; r == nil {
		return err
	}
	return errors.Join(err, s.saveReport(r))
}

// runArgs is the `tfbisect run` that repeats a case's search.
func (s *session) runArgs() []string {
	args := []string{"tfbisect", "run", s.Dir}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, value)
			}
		}
	}
	add("--provider", s.nameOf(s.subject()))
	add("--bad", s.Bad)
	add("--good", s.Good)
	add("--fail-on", s.FailOn)
	add("--state", s.State)
	add("--workspace", s.Workspace)
	add("--target", s.Targets...)
	for _, v := range s.Vars {
		add("--var", v.Assignment)
		add("--var-file", v.File)
	}
	add("--mirror", s.Mirror)
	add("--releases-url", s.ReleasesURL)
	add("--releases-key", s.ReleasesKey)
	if s.Repeat > 0 {
		add("--repeat", fmt.Sprint(s.Repeat))
	}
	if s.applies() && s.FailOn == "" {
		args = append(args, "--"+s.command())
	}
	if s.NoRefresh {
		args = append(args, "--refresh=false")
	}
	return args
}
