package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/sandbox/exectrace"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// Run runs the command and returns its exit code. An error means that the command
// has not been run; a recording that failed is only reported on Stderr.
func Run(ctx context.Context, job Job) (exitCode int, err error) {
	if len(job.Args) == 0 {
		return 0, errors.New("give the command to record, " +
			"as in `tfbisect record --out failure.tfrec -- terraform apply`")
	}
	if _, err := exec.LookPath(job.Args[0]); err != nil {
		return 0, fmt.Errorf("%w; the command starts with terraform or tofu, as in `-- terraform apply`", err)
	}
	// Whatever is wrong with the options is for Terraform to say.
	if typed, _ := tfcmd.Parse(job.Args[1:]); !typed.Plans() {
		return 0, fmt.Errorf("the Terraform command %q is not supported by record; give plan, apply or destroy",
			typed.Name)
	}

	t := &session{Job: job}
	defer t.close()
	fault := guarded(func() error { return t.prepare(ctx) })
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if _, refused := errors.AsType[unknownProviderError](fault); refused {
		return 0, fault
	}
	forwarder, startErr := startForwarder(t.order(fault == nil))
	defer forwarder.close()
	fault = cmp.Or(fault, startErr)

	signals := catchSignals()
	defer signals.stop()
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	var command *running
	if fault == nil {
		command, fault = t.startRecorded(forwarder)
	}
	if fault != nil {
		t.close() // the command may need the room
		t.say("this command will not be recorded: %s", fault)
		if command, err = startPlain(t.newCommand()); err != nil {
			return 0, err
		}
	}
	exitCode = supervise(command, forwarder, signals)
	if fault == nil {
		fault = guarded(func() error { return t.finish(forwarder.finish(), exitCode) })
	}
	if fault != nil {
		t.say("the command ran as usual, but no recording was made: %s", fault)
	}
	return exitCode, nil
}

func (t *session) newCommand() *exec.Cmd {
	cmd := exec.Command(t.Args[0], t.Args[1:]...)
	cmd.Stdin = t.Stdin
	cmd.Stdout = t.Stdout
	cmd.Stderr = t.Stderr
	return cmd
}

// startRecorded starts the command so that its providers' calls are recorded. After an error it has not run.
func (t *session) startRecorded(f *forwarder) (*running, error) {
	for _, line := range slices.Concat(t.missing, t.warnings) {
		t.say("%s", line)
	}
	cmd := t.newCommand()
	if !t.choice.recordsAny() {
		return startPlain(cmd)
	}
	t.follower = &follower{
		choice: t.choice, recorder: f.recorder(), env: environmentOf(os.Environ()), say: t.say,
		outlive: f.follow, clis: map[int]func(){},
	}
	wait, err := exectrace.Start(cmd, t.follower.job())
	if err != nil {
		return nil, err
	}
	return &running{process: cmd.Process, wait: func() syscall.WaitStatus {
		status := wait()
		for _, ended := range t.follower.clis {
			ended()
		}
		return status
	}}, nil
}

// guarded turns a panic into an error, as no fault of the recorder's may touch the command.
func guarded(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in tfbisect: %v", cause)
		}
	}()
	return step()
}

// say writes one line.
func (t *session) say(format string, args ...any) {
	fields := strings.Fields(ansi.Strip(fmt.Sprintf(format, args...)))
	_, _ = fmt.Fprintln(t.Stderr, "tfbisect:", strings.Join(fields, " "))
}

// runOnDirectory is the command that searches for the same failure without a recording.
func (t *session) runOnDirectory() string {
	line := []string{"tfbisect", "run", cmp.Or(t.command.Chdir, "."), "--", t.manifest.Command}
	text := shellquote.Join(append(line, t.manifest.Options...)...)
	if len(t.command.Vars) > 0 {
		text += " (with your -var and -var-file options)"
	}
	return text
}

// announce ends with what the file holds, and what to run next.
func (t *session) announce(calls int) {
	for _, gap := range t.manifest.Gaps {
		if !slices.Contains(t.missing, gap) { // those were said before the command
			t.say("%s", gap)
		}
	}
	switch {
	case calls > 0:
	case len(t.missing) > 0:
		t.say("no provider's call was recorded. %s", strings.Join(t.missing, " "))
	default:
		t.say("no provider's call was seen, as is usual for a plan that only creates. " +
			"Calls to localhost, clients that ignore HTTPS_PROXY and remote runs cannot be recorded.")
	}
	out := shellquote.Join(t.Out)
	next := "tfbisect run " + out
	recordsApply := t.manifest.SavedPlan != "" && (calls > 0 || t.choice.decryptsAny())
	switch {
	case calls == 0 && len(t.missing)+len(t.warnings) > 0 && !recordsApply:
		next = "search the directory itself: " + t.runOnDirectory()
	case recordsApply:
		next += ", or record the apply of this plan into the same file"
	}
	_, _ = fmt.Fprintf(t.Stderr, "tfbisect: recorded %s in %s. "+
		"It holds secrets (state, variables, API replies), "+
		"so share only what `tfbisect reduce` makes of it. Next: %s\n", words.Count(calls, "call"), out, next)
}
