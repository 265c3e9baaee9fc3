package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/progress"
	"github.com/tfbisect/tfbisect/internal/report"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// styleOf is how to write to f: plainly, unless it is a terminal.
func styleOf(cmd *cobra.Command, f *os.File) report.Style {
	if !isTerminal(f) {
		return report.Style{}
	}
	width, _, _ := term.GetSize(int(f.Fd()))
	noColor, _ := cmd.Flags().GetBool("no-color")
	return report.Style{Width: width, Color: !noColor && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// newEnv opens the cache and the progress display. Close the display before printing the answer.
func newEnv(cmd *cobra.Command, store *cacheFlags) (investigate.Env, error) {
	c, err := store.open()
	if err != nil {
		return investigate.Env{}, err
	}
	env := investigate.Env{Cache: c, Args: append([]string{"tfbisect"}, os.Args[1:]...), Version: buildVersion()}
	env.Display = progress.New(os.Stderr, progress.Options{
		Terminal: isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == "",
		Color:    styleOf(cmd, os.Stderr).Color,
		Width:    func() int { return styleOf(cmd, os.Stderr).Width },
	})
	if isTerminal(os.Stdin) {
		env.Confirm = func() (yes bool) {
			env.Display.Suspend(func() { yes = confirm(cmd) })
			return yes
		}
	}
	return env, nil
}

func confirm(cmd *cobra.Command) bool {
	fmt.Fprint(os.Stderr, "Type yes to go on: ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- line
	}()
	select {
	case line := <-answer:
		return strings.TrimSpace(line) == "yes"
	case <-cmd.Context().Done():
		return false
	}
}
