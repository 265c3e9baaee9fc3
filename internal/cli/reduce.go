package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/command/reduce"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

type reduceOptions struct {
	questionFlags
	out    string
	budget time.Duration
}

func reduceCommand(p *program) *cobra.Command {
	var o reduceOptions
	cmd := &cobra.Command{
		Use:   "reduce [INPUT] --out DIR|FILE [-- COMMAND]",
		Short: "Write a smaller configuration that still fails the same way",
		Long: `Takes blocks and values out of a configuration for as long as it still fails in
the same way, and writes what is left. Your directory and state are only read.
Of a recording or an issue, it writes a recording that is meant for posting,
with made-up values for all that the failure does not need.

` + inputHelp,
		Example: `  tfbisect reduce ./config --out ./example
  tfbisect reduce ./config --out ./example --apply --budget 10m
  tfbisect reduce failure.tfrec --out small.tfrec`,
		// It reports no range, and refuses to write.
		Annotations: unlisted("good", "versions", "prerelease", "changelog", "allow-writes", "reset", "allow-replace"),
	}
	cmd.Flags().StringVar(&o.out, "out", "", "write the example to this new or empty `directory`, or new file")
	cmd.Flags().DurationVar(&o.budget, "budget", 0, "stop removing after this long, keeping the best so far")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	o.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := o.parse(cmd, args)
		if err != nil {
			return err
		}
		env, err := p.newEnv(cmd)
		if err != nil {
			return err
		}
		r, err := reduce.Write(cmd.Context(), reduce.Options{Options: options, Out: o.out, Budget: o.budget}, env)
		env.Display.Close()
		switch {
		case r == nil:
			return err
		case r.Miss != nil:
			return cmp.Or(p.answer(cmd, r.Miss, "text"), errorFor(r.Miss.Outcome))
		}
		_, printErr := io.WriteString(p.Out, describeReduction(r, o.out))
		return errors.Join(err, printErr)
	}
	return cmd
}

func describeReduction(r *reduce.Result, out string) string {
	size := fmt.Sprintf("Reduced from %s to %d", words.Count(r.LinesBefore, "line"), r.LinesAfter)
	if r.LinesAfter >= r.LinesBefore { // its pin and its variables' values add lines
		size = "Made an example of " + words.Count(r.LinesAfter, "line")
	}
	lines := []string{fmt.Sprintf("%s, in %s: %s", size, words.Count(r.Attempts, "attempt"), filepath.Join(out, r.Root))}
	if r.Verified {
		lines = append(lines, "A fresh run of it on "+r.Release+" fails in the same way:", "  "+r.Message)
	} else {
		lines = append(lines, "No fresh run has verified it.")
	}
	if r.Cut {
		lines = append(lines, "The reduction was stopped early, so a smaller example may exist.")
	}
	if m := r.MadeUp; m != nil {
		lines = append(lines, fmt.Sprintf("Made up %s and kept %d, in %s.",
			words.Count(m.Replaced, "value"), m.Kept, words.Count(m.Replays, "replay")))
	}
	if len(r.Edges) > 0 {
		lines = append(lines, "The made-up values change no verdict on "+strings.Join(r.Edges, ", ")+".")
	}
	if len(r.Withheld) > 0 {
		lines = append(lines, "", "The values of these variables were left out, and must be given to run it: "+
			strings.Join(r.Withheld, ", "))
	}
	if len(r.PutBack) > 0 {
		lines = append(lines, "", "These placeholders stand for secrets, and it was seen to fail only with the real values:")
	}
	for _, place := range r.PutBack {
		lines = append(lines, "  "+place)
	}
	if len(r.Review) > 0 {
		lines = append(lines, "", "Before you post it, look at what may still be sensitive:")
	}
	for _, item := range r.Review {
		lines = append(lines, "  "+item)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(inert.Text(line) + "\n")
	}
	return text.String()
}
