// Package saved keeps a run in the cache: its progress for --resume, its logs, and its report.
// No secret is written in clear.
package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

const (
	findingsFile = "findings.json"
	reportFile   = "report.json"
	upgradeFile  = "upgrade.json"
	checkFile    = "check.json"
	rootsFile    = "roots.json"
	// format covers findings.json and the ledger's files, down to how a symptom's key is made.
	// Format 3 adds encrypted records, which an older release would take for empty ones.
	format = 3
)

func entryFile(number int) string { return fmt.Sprintf("ledger/%04d.json", number) }

// An Identity says what a run is of.
type Identity struct {
	// Folder is the configuration's, and StartedIn the directory in which the command was given.
	Folder      string `json:"folder"`
	StartedIn   string `json:"started_in,omitempty"`
	Fingerprint string `json:"fingerprint"`
	// Script is the user's, masked, if one judged the run.
	Script string `json:"script,omitempty"`
	// Digest is that of the configuration, state and variables. It is the key to what is encrypted, so it is not saved.
	Digest string `json:"-"`
}

// findings are the head of a saved run. Each entry of its ledger has a file of its own.
type findings struct {
	Format int `json:"format"`
	Identity
	// Start is the run that showed the symptoms, once there is one.
	// It is in EncryptedStart instead if it holds a secret.
	Start          *start   `json:"start_run,omitempty"`
	EncryptedStart []byte   `json:"encrypted_start_run,omitempty"`
	Notes          []string `json:"notes"`
	// Spoiled is set once the infrastructure has been seen to change, so that no run may be reused.
	Spoiled bool `json:"spoiled,omitempty"`
	// Check is set for a check or an upgrade of many roots, whose Folder holds those. It has nothing to resume.
	Check bool `json:"check,omitempty"`
	// Migrated is set if the run began in format 1.
	Migrated bool `json:"migrated,omitempty"`
}

// Progress is what a run has learned.
type Progress struct {
	Start   *probe.Run // nil if nothing has been reproduced
	Entries []probe.Entry
	Notes   []string
}

// A Run is a saved run that is being written. Close it.
type Run struct {
	*cache.Run
	cache   *cache.Cache
	head    findings
	journal *journal.Journal
	logs    atomic.Int64
	// setAside counts the ledger's files that Resume did not hand back.
	setAside int
}

// Begin starts a saved run.
func Begin(c *cache.Cache, id Identity, j *journal.Journal) (*Run, error) {
	stored, err := c.NewRun()
	if err != nil {
		return nil, err
	}
	r := &Run{Run: stored, cache: c, head: findings{Format: format, Identity: id}, journal: j}
	return r, r.writeHead()
}

// Resume takes up the last run of the same directory.
func Resume(c *cache.Cache, id Identity, j *journal.Journal, subjects subject.Set) (*Run, Progress, error) {
	stored, old, err := newest(c, func(f findings) bool { return f.Folder == id.Folder && !f.Check })
	switch {
	case err != nil:
	case stored == nil:
		err = fmt.Errorf("there is no saved run of %s to resume: run without --resume", id.Folder)
	case old.Format > format:
		err = fmt.Errorf("run %s was saved by a newer tfbisect: upgrade, or run without --resume", stored.ID)
	case old.Fingerprint != id.Fingerprint:
		err = fmt.Errorf("the inputs have changed since run %s "+
			"(the configuration, state, variables, flags or Terraform), "+
			"so its verdicts may not hold: run without --resume", stored.ID)
	case old.Spoiled:
		err = fmt.Errorf("the infrastructure changed during run %s, so its verdicts do not hold: run without --resume",
			stored.ID)
	}
	if err != nil {
		return nil, Progress{}, err
	}
	r := &Run{Run: stored, cache: c, head: old, journal: j}
	r.head.Digest = id.Digest
	r.logs.Store(lastLog(stored))
	read := r.readProgress
	if old.Format == 1 {
		read = r.migrate
	}
	progress, err := read(subjects)
	if err != nil {
		return nil, Progress{}, fmt.Errorf("run %s is damaged (%w): run without --resume", stored.ID, err)
	}
	if err := r.rewrite(progress); err != nil {
		return nil, Progress{}, fmt.Errorf("cannot go on with run %s: %w", stored.ID, err)
	}
	all := len(progress.Entries)
	progress.Entries = slices.DeleteFunc(progress.Entries, notFetched)
	r.setAside = all - len(progress.Entries)
	return r, progress, nil
}

// notFetched reports whether a release was not run for want of a build, which its source may have by now.
func notFetched(entry probe.Entry) bool {
	void := entry.Seen.Inconclusive
	return void != nil && (void.Cause == trial.NotFetched || void.Cause == trial.NoBuild)
}

// newest returns the last run whose findings fit, or nil.
func newest(c *cache.Cache, fits func(findings) bool) (*cache.Run, findings, error) {
	runs, err := c.Runs()
	for _, run := range runs {
		var f findings
		if readJSON(run, findingsFile, &f) == nil && fits(f) {
			return run, f, nil
		}
	}
	return nil, findings{}, err
}

func (r *Run) readProgress(subjects subject.Set) (Progress, error) {
	progress := Progress{Notes: r.head.Notes}
	first, err := decrypt(r, r.head.Start, r.head.EncryptedStart)
	if err != nil {
		return progress, err
	}
	progress.Start, err = first.run(subjects)
	if err != nil {
		return progress, err
	}
	progress.Entries, err = r.readEntries()
	return progress, err
}

func (r *Run) readEntries() (entries []probe.Entry, err error) {
	for {
		var stored storedEntry
		if err := readJSON(r.Run, entryFile(len(entries)), &stored); errors.Is(err, fs.ErrNotExist) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		entry, err := decrypt(r, stored.Entry, stored.Encrypted)
		if err != nil {
			return nil, err
		}
		if entry == nil {
			return nil, fmt.Errorf("%s is empty", entryFile(len(entries)))
		}
		entries = append(entries, *entry)
	}
}

// rewrite saves what has been read once more: in the present format, and without the secrets that were not known or
// not hidden when it was written. The head goes last, as it says which format the rest has.
func (r *Run) rewrite(progress Progress) error {
	for i, entry := range progress.Entries {
		if err := r.SaveEntry(i, entry); err != nil {
			return err
		}
	}
	r.head.Format = format
	return r.writeStart(progress.Start)
}

type document interface {
	findings | findings1 | storedEntry | report.Report | report.Upgrade | report.Check | report.Roots
}

func readJSON[T document](run *cache.Run, name string, into *T) error {
	data, err := run.Read(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func writeJSON[T document](run *cache.Run, name string, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return run.Write(name, data)
}

func (r *Run) writeHead() error { return writeJSON(r.Run, findingsFile, &r.head) }

// SaveStart records the run that showed the symptoms, and the notes so far.
func (r *Run) SaveStart(run probe.Run) error {
	r.head.Notes = r.journal.LastingNotes()
	return r.writeStart(&run)
}

// writeStart writes the head with the given start, which may be nil.
func (r *Run) writeStart(run *probe.Run) (err error) {
	first := startOf(run)
	if first != nil {
		first.Seen = first.Seen.Masked(r.journal.Mask)
	}
	r.head.Start, r.head.EncryptedStart, err = encryptIfSecret(r, first)
	if err != nil {
		return err
	}
	return r.writeHead()
}

// SaveEntry records one entry of the ledger.
func (r *Run) SaveEntry(number int, entry probe.Entry) error {
	entry.Seen = entry.Seen.Masked(r.journal.Mask)
	plain, encrypted, err := encryptIfSecret(r, &entry)
	if err != nil {
		return err
	}
	return writeJSON(r.Run, entryFile(number+r.setAside), &storedEntry{plain, encrypted})
}

var unsafeInName = lazyregexp.New(`[^\w.-]+`)

// SaveLog keeps a trial's output. It is safe for concurrent use.
func (r *Run) SaveLog(label, output string) {
	name := fmt.Sprintf("logs/%03d-%s.log", r.logs.Add(1), unsafeInName.ReplaceAllString(label, "_"))
	if err := r.Write(name, []byte(r.journal.Mask(output))); err != nil {
		r.journal.Say("Could not save a log: %v", err)
	}
}

func lastLog(run *cache.Run) (last int64) {
	logs, _ := os.ReadDir(filepath.Join(run.Dir, "logs")) // there may be none
	for _, log := range logs {
		digits, _, _ := strings.Cut(log.Name(), "-")
		number, _ := strconv.ParseInt(digits, 10, 64)
		last = max(last, number)
	}
	return last
}

// SaveReport gives a report the run's id and the examples of its failures, and keeps it.
func (r *Run) SaveReport(answer *report.Report) error {
	answer.Run = r.ID
	AddExamples(r.cache, r.Run, answer)
	changed := slices.ContainsFunc(answer.Findings(), func(f *report.Report) bool { return f.WorldChanged })
	return r.saveAnswer(reportFile, answer, changed)
}

// SaveUpgrade does the same for an upgrade, during which the infrastructure may have changed.
func (r *Run) SaveUpgrade(answer *report.Upgrade, worldChanged bool) error {
	answer.Run = r.ID
	return r.saveAnswer(upgradeFile, answer, worldChanged)
}

// KeepCheck saves a check of the cases in dir, and gives it the run's id. Its run begins
// only now, so that it is later than the searches that the check made.
func KeepCheck(c *cache.Cache, dir string, answer *report.Check, j *journal.Journal) error {
	return keep(c, dir, checkFile, answer, &answer.Run, j)
}

// KeepRoots does the same for an upgrade of the roots in dir, each of which has a run of its own.
func KeepRoots(c *cache.Cache, dir string, answer *report.Roots, j *journal.Journal) error {
	return keep(c, dir, rootsFile, answer, &answer.Run, j)
}

func keep(c *cache.Cache, dir, name string, answer report.Answer, runID *string, j *journal.Journal) error {
	var id Identity
	id.Folder, _ = filepath.Abs(dir) // without these, only its id finds the run
	id.StartedIn, _ = os.Getwd()
	r, err := Begin(c, id, j)
	if err != nil {
		return fmt.Errorf("cannot save the answer: %w", err)
	}
	defer r.Close()
	*runID = r.ID
	r.head.Check = true
	return r.saveAnswer(name, answer, false)
}

func (r *Run) saveAnswer(name string, answer report.Answer, spoiled bool) error {
	var text bytes.Buffer
	if err := answer.WriteJSON(&text); err != nil {
		return err
	}
	r.head.Spoiled = r.head.Spoiled || spoiled
	return errors.Join(r.writeHead(), r.Write(name, text.Bytes()))
}

// Close lets the run be pruned, and prunes the cache.
func (r *Run) Close() {
	if _, err := r.cache.Prune(); err != nil {
		r.journal.Say("Could not prune the cache: %v", err)
	}
	r.Run.Close()
}
