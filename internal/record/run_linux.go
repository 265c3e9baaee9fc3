package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/tfcmd"
	"github.com/tfbisect/tfbisect/internal/words"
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

	t := &take{Job: job}
	defer t.close()
	fault := guarded(func() error { return t.prepare(ctx) })
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	forwarder, startErr := startForwarder(t.order(fault == nil))
	defer forwarder.close()
	if fault == nil {
		fault = startErr
	}
	cmd := exec.Command(job.Args[0], job.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = job.Stdin, job.Stdout, job.Stderr
	if fault == nil {
		cmd.Env = forwarder.env(os.Environ())
	} else {
		t.say("this command will not be recorded: %s", fault)
	}

	signals := catchSignals()
	defer signals.stop()
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if exitCode, err = supervise(cmd, forwarder, signals); err != nil {
		return 0, err
	}
	if fault == nil {
		fault = guarded(func() error { return t.finish(forwarder.finish(), exitCode) })
	}
	if fault != nil {
		t.say("the command ran as usual, but no recording was made: %s", fault)
	}
	return exitCode, nil
}

// guarded turns a panic into an error, as no fault of the recorder's may touch the command.
func guarded(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in tfbisect: %v", cause)
		}
	}()
	return step()
}

// say writes one line.
func (t *take) say(format string, args ...any) {
	fields := strings.Fields(ansi.Strip(fmt.Sprintf(format, args...)))
	_, _ = fmt.Fprintln(t.Stderr, "tfbisect:", strings.Join(fields, " "))
}

// announce ends with what the file holds, and what to run next.
func (t *take) announce(calls int) {
	for _, gap := range t.manifest.Gaps {
		t.say("%s", gap)
	}
	if calls == 0 {
		t.say("no provider's call was seen, as is usual for a plan that only creates. " +
			"Calls to localhost, clients that ignore HTTPS_PROXY and remote runs cannot be recorded.")
	}
	out := shellquote.Join(t.Out)
	next := "tfbisect run " + out
	if t.manifest.SavedPlan != "" {
		next += ", or record the apply of this plan into the same file"
	}
	_, _ = fmt.Fprintf(t.Stderr, "tfbisect: recorded %s in %s. "+
		"It holds secrets (state, variables, API replies), "+
		"so share only what `tfbisect reduce` makes of it. Next: %s\n", words.Count(calls, "call"), out, next)
}
