package runner

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	planLine = lazyregexp.New(`^(Plan: \d+ to |Changes to Outputs:)`)
	// failedPlanLine begins a plan that is shown, summary and all, although it failed.
	failedPlanLine = lazyregexp.New(`^(\w+ planned the following actions, but then|Planning failed\.)`)
	destroysSome   = lazyregexp.New(`[1-9]\d* to destroy`)
	// replacedLine heads a replacement. One under `destroy = false` is not among those "to destroy".
	replacedLine = lazyregexp.New(`^ {1,2}# \S.* (?:must|will) be replaced`)
	changeLine   = lazyregexp.New(`^(\S.*?)(?: \(deposed object \w+\))?: ` +
		`(?:(Creating|Modifying|Destroying|Reading)\.\.\.|(?:Creation|Modifications|Destruction|Read) complete)`)
	testFileLine = lazyregexp.New(`^(\S.*test\.(?:hcl|json))\.\.\. `)
	testRunLine  = lazyregexp.New(`^  (run ".*")\.\.\. (pass|fail)`)
)

// events follows the progress that Terraform prints.
type events struct {
	mu                            sync.Mutex
	summary, planFailed, destroys bool
	planned                       bool // whether a plan with something to do has been shown
	started, finished             map[string]bool
	testFile                      string
	tests                         map[string]bool
	last                          time.Time // when the command or a change last began, or a change or a test ended
}

func newEvents() *events {
	return &events{started: map[string]bool{}, finished: map[string]bool{}, tests: map[string]bool{}, last: time.Now()}
}

func (e *events) read(line []byte) {
	inPlan := bytes.HasPrefix(line, []byte(" ")) && !bytes.HasPrefix(line, []byte("  run "))
	replaces := inPlan && bytes.Contains(line, []byte(" be replaced")) && replacedLine.Match(line)
	if len(line) == 0 || inPlan && !replaces || bytes.Contains(line, []byte(": Refreshing state...")) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if replaces {
		e.destroys = true
	} else if tfcmd.IsDone(line) {
		e.summary = true
	} else if failedPlanLine.Match(line) {
		e.planFailed = true
	} else if planLine.Match(line) {
		e.readPlan(line)
	} else if m := changeLine.FindSubmatch(line); m != nil {
		e.started[string(m[1])] = true
		e.finished[string(m[1])] = len(m[2]) == 0
		e.last = time.Now()
	} else if m := testFileLine.FindSubmatch(line); m != nil {
		e.testFile = string(m[1])
	} else if m := testRunLine.FindSubmatch(line); m != nil {
		e.tests[string(m[1])+" of "+e.testFile] = string(m[2]) == "pass"
		e.last = time.Now()
	}
}

func (e *events) readPlan(line []byte) {
	e.destroys = e.destroys || destroysSome.Match(line)
	if !e.planFailed && !e.planned {
		// From here on, the changes are those of the apply that may follow.
		e.planned = true
		e.last = time.Now()
		e.started = map[string]bool{}
		e.finished = map[string]bool{}
	}
}

func (e *events) hasPlanned() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.planned
}

func (e *events) lastChange() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.last
}

func (e *events) allFinished(addresses []string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !slices.ContainsFunc(addresses, func(address string) bool { return !e.finished[address] })
}

// fill puts into an outcome what was seen. planIsHalfway is set for a command that goes on to apply its plan.
func (e *events) fill(o *Outcome, planIsHalfway bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	o.Started = maps.Clone(e.started)
	o.Finished = maps.Clone(e.finished)
	o.Changed = e.planned
	o.Destroys = e.destroys
	o.Complete = e.summary || o.Changed && !planIsHalfway
	if len(e.tests) > 0 {
		o.Tests = maps.Clone(e.tests)
	}
}
