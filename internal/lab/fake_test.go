package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/progress"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// A reply is what one command does. A nil reply is that of a command that works.
type reply struct {
	outcome *runner.Outcome
	err     error
	// state and errored, if set, are written to the state file and to errored.tfstate.
	state, errored string
	// interrupt presses Ctrl-C while the command runs.
	interrupt bool
}

// A script says how Terraform and the user behave. By default, a plan creates a.one and a.two, and all goes well.
type script struct {
	command trial.Command
	changes []runner.Change

	plan, show, apply, replan, destroy, test *reply
	// resetBefore is the first run of the reset command, and resetAfter any later one.
	resetBefore, resetAfter *reply

	refuse bool
	// noKeptDir puts a file where the directory of kept states should be.
	noKeptDir bool
}

// A fake plays a script in the place of Terraform, the shell and the user, and notes each call.
type fake struct {
	script
	t       *testing.T
	lab     *Lab
	cache   *cache.Cache
	sandbox *workspace.Sandbox
	ctx     context.Context
	cancel  context.CancelFunc
	calls   []string

	mu   sync.Mutex
	said strings.Builder
}

func newFake(t *testing.T, s script) *fake {
	t.Helper()
	f := &fake{script: s, t: t}
	f.ctx, f.cancel = context.WithCancel(t.Context())
	t.Cleanup(f.cancel)
	var err error
	f.cache, err = cache.Open(t.TempDir(), 0)
	f.must(err)
	if s.noKeptDir {
		dir, err := f.cache.KeptDir()
		f.must(errors.Join(err, os.Remove(dir), os.WriteFile(dir, nil, 0o600)))
	}
	display := progress.New(f, progress.Options{})
	t.Cleanup(display.Close)
	confirm := func() bool {
		f.calls = append(f.calls, "ask")
		return !s.refuse
	}
	f.lab = &Lab{common: &common{writer: &writer{cache: f.cache, journal: journal.New(display, ""), confirm: confirm}}}
	return f
}

func (f *fake) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// trial runs the command in a new sandbox, which it then removes, and returns the calls that it made.
func (f *fake) trial() (calls string, res trial.Result, err error) {
	dir := f.t.TempDir()
	f.sandbox = &workspace.Sandbox{Dir: dir, State: filepath.Join(dir, "terraform.tfstate")}
	f.calls = nil
	s := stage{Trial: trial.Trial{Label: "1.2.3", Command: f.command}, run: f}
	s.job = &runner.Run{Job: runner.Job{Sandbox: f.sandbox}}
	res, err = commands[f.command.Kind](f.ctx, f.lab, s)
	f.must(os.RemoveAll(dir))
	return strings.Join(f.calls, " "), res, err
}

func (f *fake) play(name string, scripted *reply, usual reply) (*runner.Outcome, error) {
	f.calls = append(f.calls, name)
	r := cmp.Or(scripted, &usual)
	if r.state != "" {
		f.must(os.WriteFile(f.sandbox.State, []byte(r.state), 0o600))
	}
	if r.errored != "" {
		f.must(os.WriteFile(filepath.Join(f.sandbox.Dir, "errored.tfstate"), []byte(r.errored), 0o600))
	}
	if r.interrupt {
		f.interrupt(name != "plan")
	}
	return r.outcome, r.err
}

// interrupt presses Ctrl-C. Once changes are under way, the user must be told at once why nothing stops.
func (f *fake) interrupt(underWay bool) {
	before := f.output()
	f.cancel()
	for deadline := time.Now().Add(time.Minute); underWay && f.output() == before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatal("Ctrl-C got no answer")
		}
	}
}

func (f *fake) Plan(ctx context.Context, _ bool) (*runner.Outcome, error) {
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case strings.Contains(strings.Join(f.calls, " "), "apply"):
		return f.play("replan", f.replan, reply{outcome: &runner.Outcome{Complete: true}})
	}
	return f.play("plan", f.plan, reply{outcome: &runner.Outcome{Complete: true, Changed: true}})
}

func (f *fake) Changes(context.Context) ([]runner.Change, error) {
	_, err := f.play("show", f.show, reply{})
	if f.changes != nil {
		return append([]runner.Change(nil), f.changes...), err
	}
	return []runner.Change{
		{Address: "a.one", Action: runner.Create}, {Address: "a.two", Action: runner.Create},
		{Address: "output.id", Action: runner.Create},
	}, err
}

func (f *fake) ApplyUnfenced() (*runner.Outcome, error) {
	return f.play("apply", f.apply, reply{outcome: applied(), state: stateWith("one", "two")})
}

func (f *fake) DestroyUnfenced() error {
	_, err := f.play("destroy", f.destroy, reply{state: stateWith()})
	return err
}

func (f *fake) TestUnfenced(...string) (*runner.Outcome, error) {
	return f.play("test", f.test, reply{outcome: passed()})
}

func (f *fake) Shell(string) (*runner.Outcome, error) {
	scripted := f.resetAfter
	if all := strings.Join(f.calls, " "); !strings.Contains(all, "apply") && !strings.Contains(all, "test") {
		scripted = f.resetBefore
	}
	return f.play("reset", scripted, reply{outcome: &runner.Outcome{}})
}

// Write takes what the user is told meanwhile.
func (f *fake) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.said.Write(p)
}

func (f *fake) output() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.said.String()
}

// keptFiles returns the files that outlast the run.
func (f *fake) keptFiles() []string {
	dir, _ := f.cache.KeptDir() // a script may have made this fail
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	f.must(err)
	return files
}

// kept returns what each kept state records, as in "[a.one] [a.one a.two]".
func (f *fake) kept() string {
	var states []string
	for _, file := range f.keptFiles() {
		if !strings.HasSuffix(file, noteSuffix) {
			states = append(states, fmt.Sprint(recorded(file)))
		}
	}
	return strings.Join(states, " ")
}

var keptName = lazyregexp.New(`CACHE\S*\.tfstate`)

// portable takes out of a message what differs from run to run.
func (f *fake) portable(text string) string {
	return keptName.ReplaceAllString(strings.ReplaceAll(text, f.cache.Dir(), "CACHE"), "KEPT.tfstate")
}

// stateWith returns a state of resources of the type a.
func stateWith(names ...string) string {
	resources := []string{`{"mode":"data","type":"a","name":"read","instances":[{}]}`}
	for _, name := range names {
		resources = append(resources, fmt.Sprintf(`{"mode":"managed","type":"a","name":%q,"instances":[{}]}`, name))
	}
	return `{"version":4,"resources":[` + strings.Join(resources, ",") + "]}"
}

// applied is an apply that made both resources.
func applied() *runner.Outcome {
	both := map[string]bool{"a.one": true, "a.two": true}
	return &runner.Outcome{Complete: true, Started: both, Finished: both}
}

// halfway is an apply that made a.one, and ended while it was making a.two.
func halfway(f *failure.Failure, cut string) *runner.Outcome {
	return &runner.Outcome{
		Failure: f, Cut: cut,
		Started: map[string]bool{"a.one": true, "a.two": true}, Finished: map[string]bool{"a.one": true},
	}
}

func passed() *runner.Outcome {
	return &runner.Outcome{Complete: true, Tests: map[string]bool{`run "a" of a.tftest.hcl`: true}}
}

func errorOn(address, summary string) *failure.Failure {
	return failure.FromErrors([]failure.Diagnostic{{Address: address, Summary: summary}})
}

func crashIn(rpc string) *failure.Failure {
	return &failure.Failure{Kind: failure.Crash, Message: "panic: no", Frames: []string{"main.create"}, RPC: rpc}
}
