package investigate

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/runner/failure"
)

const (
	findingsFile   = "findings.json"
	findingsFormat = 1
)

// findings are all that a run has learned. They are saved after each probe, for --resume.
type findings struct {
	Format      int    `json:"format"`
	Folder      string `json:"folder"`
	Fingerprint string `json:"fingerprint"`

	Subject string           `json:"subject"` // a provider's address, or "" for the CLI itself
	Start   *version.Version `json:"start"`
	Want    *failure.Failure `json:"want"`
	// FailedInApply is set if the start release got past its plan. Watched then
	// holds the resources whose changes were under way when it failed.
	FailedInApply bool          `json:"failed_in_apply"`
	Watched       []string      `json:"watched"`
	StartTook     time.Duration `json:"start_took"`
	ApplyTook     time.Duration `json:"apply_took"`
	// PathBound lists, by address, the attributes that depend on the sandbox's path.
	PathBound map[string][]string `json:"path_bound"`

	// Tuned and Narrow are the short cuts in use. MissedTuned is set if the start
	// release did not fail alike under tuning.
	MissedTuned bool     `json:"missed_tuned"`
	Tuned       bool     `json:"tuned"`
	Narrow      []string `json:"narrow"`
	// Repeats is how often a release has to pass.
	Repeats int `json:"repeats"`

	Tallies map[string]*tally `json:"tallies"`
	Notes   []string          `json:"notes"`
	Logs    int               `json:"logs"`
}

// A tally sums up the runs of one release.
type tally struct {
	Verdict  bisect.Verdict   `json:"verdict"`
	Reason   string           `json:"reason"`
	Runs     int              `json:"runs"`
	Failures int              `json:"failures"` // runs that were bad
	Took     time.Duration    `json:"took"`
	Narrow   bool             `json:"narrow"` // judged on the failing resources alone
	Crashed  bool             `json:"crashed"`
	Diff     *failure.Failure `json:"diff"`
}

func (f *findings) subject() tfaddr.Provider {
	if f.Subject == "" {
		return release.Terraform
	}
	return tfaddr.MustParseProviderSource(f.Subject)
}

func (f *findings) setSubject(p tfaddr.Provider) {
	if f.Subject = ""; p != release.Terraform {
		f.Subject = p.String()
	}
}

func (f *findings) at(v *version.Version) target { return target{product: f.subject(), version: v} }
func (f *findings) start() target                { return f.at(f.Start) }

// settled returns a release's verdict, or "" if it needs more runs.
func (f *findings) settled(t *tally) bisect.Verdict {
	if t == nil || t.Runs < f.Repeats && (t.Verdict == bisect.Good || t.Verdict == bisect.Different) {
		return ""
	}
	return t.Verdict
}

// save stores the findings. The caller holds s.mu, or no probe is running.
func (s *session) save() error {
	if s.saved == nil {
		return nil
	}
	data, err := json.Marshal(&s.findings)
	if err != nil {
		return err
	}
	return s.saved.Write(findingsFile, data)
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

func (s *session) saveLog(res *result) {
	if s.saved == nil {
		return
	}
	s.mu.Lock()
	s.Logs++
	name := fmt.Sprintf("logs/%03d-%s.log", s.Logs, unsafeInName.ReplaceAllString(res.target.String(), "_"))
	s.mu.Unlock()
	if err := s.saved.Write(name, []byte(s.masker.Mask(res.Output))); err != nil {
		s.say("Could not save a log: %v", err)
	}
}

// fingerprint sums up everything that a verdict depends on and that can be seen from here.
func (s *session) fingerprint() (string, error) {
	inputs := []string{s.snapshot.Digest, s.cli.String()}
	for _, p := range s.pins {
		inputs = append(inputs, fmt.Sprint(p.Addr, p.version, p.local))
	}
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	err := errors.Join(encoder.Encode(inputs), encoder.Encode(s.Options))
	return hex.EncodeToString(hash.Sum(nil)), err
}

// beginRun starts a saved run, or with --resume takes up the folder's last one.
func (s *session) beginRun() (err error) {
	fingerprint, err := s.fingerprint()
	if err != nil {
		return err
	}
	if s.Resume {
		return s.resume(fingerprint)
	}
	s.Format, s.Folder, s.Fingerprint = findingsFormat, s.config.Dir, fingerprint
	if s.saved, err = s.env.Cache.NewRun(); err != nil {
		return err
	}
	return s.save()
}

func (s *session) resume(fingerprint string) error {
	runs, err := s.env.Cache.Runs()
	if err != nil {
		return err
	}
	for _, run := range runs {
		var old findings
		if data, err := run.Read(findingsFile); err != nil || json.Unmarshal(data, &old) != nil || old.Folder != s.config.Dir {
			continue
		}
		switch {
		case old.Format > findingsFormat:
			return fmt.Errorf("run %s was saved by a newer tfbisect: upgrade, or run without --resume", run.ID)
		case old.Fingerprint != fingerprint:
			return fmt.Errorf("the inputs have changed since run %s (the configuration, state, variables, flags or Terraform), "+
				"so its verdicts may not hold: run without --resume", run.ID)
		}
		s.saved = run
		if old.Want == nil {
			s.Format, s.Folder, s.Fingerprint = old.Format, old.Folder, old.Fingerprint
			return nil
		}
		s.findings = old
		s.note("The verdicts on %d releases come from the earlier part of run %s. They assume that the infrastructure has not changed since.",
			len(old.Tallies), run.ID)
		return nil
	}
	return fmt.Errorf("there is no saved run of %s to resume: run without --resume", s.config.Dir)
}
