package runner

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"
)

var (
	summaryLine = regexp.MustCompile(`^(Plan: \d+ to |No changes\.|Changes to Outputs:|(Apply|Destroy) complete! |` +
		`Success! |Import successful!)`)
	changeLine = regexp.MustCompile(`^(\S.*?)(?: \(deposed object \w+\))?: ` +
		`(?:(Creating|Modifying|Destroying|Reading)\.\.\.|(?:Creation|Modifications|Destruction|Read) complete)`)
	testFileLine = regexp.MustCompile(`^(\S.*test\.(?:hcl|json))\.\.\. `)
	testRunLine  = regexp.MustCompile(`^  (run ".*")\.\.\. (pass|fail)`)
)

// events follows the progress that Terraform prints.
type events struct {
	mu                sync.Mutex
	summary           bool
	started, finished map[string]bool
	testFile          string
	tests             map[string]bool
	last              time.Time // when the command or a change last began, or a change or a test ended
}

func newEvents() *events {
	return &events{started: map[string]bool{}, finished: map[string]bool{}, tests: map[string]bool{}, last: time.Now()}
}

func (e *events) read(line []byte) {
	inPlan := bytes.HasPrefix(line, []byte(" ")) && !bytes.HasPrefix(line, []byte("  run "))
	if len(line) == 0 || inPlan || bytes.Contains(line, []byte(": Refreshing state...")) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if summaryLine.Match(line) {
		e.summary = true
	} else if m := changeLine.FindSubmatch(line); m != nil {
		e.started[string(m[1])], e.finished[string(m[1])], e.last = true, len(m[2]) == 0, time.Now()
	} else if m := testFileLine.FindSubmatch(line); m != nil {
		e.testFile = string(m[1])
	} else if m := testRunLine.FindSubmatch(line); m != nil {
		e.tests[string(m[1])+" of "+e.testFile], e.last = string(m[2]) == "pass", time.Now()
	}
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

func (e *events) fill(o *Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	o.Complete, o.Started, o.Finished = e.summary, maps.Clone(e.started), maps.Clone(e.finished)
	if len(e.tests) > 0 {
		o.Tests = maps.Clone(e.tests)
	}
}
