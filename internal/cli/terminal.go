package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/progress"
)

// terminal returns the descriptor of a file that is a terminal. The file may be nil.
func terminal(file *os.File) (fd int, is bool) {
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// styleOf is how to write to w: plainly, unless it is a terminal.
func styleOf(cmd *cobra.Command, w io.Writer) layout.Style {
	file, _ := w.(*os.File)
	fd, isTerminal := terminal(file)
	if !isTerminal {
		return layout.Style{}
	}
	width, _, _ := term.GetSize(fd)
	noColor, _ := cmd.Flags().GetBool("no-color")
	return layout.Style{Width: width, Color: !noColor && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// newEnv opens the cache and the progress display. Close the display before printing the answer.
func (p *program) newEnv(cmd *cobra.Command) (session.Env, error) {
	c, err := p.cache.open()
	if err != nil {
		return session.Env{}, err
	}
	stdin, _ := p.In.(*os.File)
	stderr, _ := p.Err.(*os.File)
	_, live := terminal(stderr)
	env := session.Env{Cache: c, Args: append([]string{"tfbisect"}, p.args...), Version: p.version, RunArgs: runArgs}
	env.Display = progress.New(p.Err, progress.Options{
		Terminal: live && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == "",
		Color:    styleOf(cmd, p.Err).Color,
		Width:    func() int { return styleOf(cmd, p.Err).Width },
	})
	if _, attended := terminal(stdin); attended {
		env.Confirm = func() (yes bool) {
			env.Display.Suspend(func() { yes = confirm(cmd.Context(), p.Streams) })
			return yes
		}
	}
	return env, nil
}

func confirm(ctx context.Context, streams Streams) bool {
	_, _ = fmt.Fprint(streams.Err, "Type yes to go on: ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(streams.In).ReadString('\n')
		answer <- line
	}()
	select {
	case line := <-answer:
		return strings.TrimSpace(line) == "yes"
	case <-ctx.Done():
		return false
	}
}
