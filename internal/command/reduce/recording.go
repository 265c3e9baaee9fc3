package reduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// checkRecordingOut refuses to replace anything, as the whole recording may be the only one there is.
func checkRecordingOut(out string) error {
	if _, err := os.Lstat(out); err == nil {
		return fmt.Errorf("%s exists: give --out a new file's name, such as small%s", out, recording.Extension)
	}
	if !disk.IsDir(filepath.Dir(out)) {
		return fmt.Errorf("there is no directory %s for --out", filepath.Dir(out))
	}
	return nil
}

// writeRecording reduces a recording's configuration, and packs that with the calls that it plays and made-up values
// for all that it does not need. It writes a file that has been replayed, or none.
func (o oracle) writeRecording(ctx, limited context.Context, out string, env session.Env) (*Result, error) {
	r, d, err := o.reduceToDraft(ctx, limited)
	if err != nil {
		return nil, err
	}
	// Nothing is lost if a release that could not be tested fails in another way.
	d.edges = slices.DeleteFunc(d.edges, func(e edge) bool { return e.verdict == bisect.Untestable })
	p := &player{draft: d, env: env}
	version, err := p.makeUp(ctx)
	if err != nil {
		return nil, err
	}
	review := version.Review()
	err = askAboutSecrets(review.Secrets, o.Journal, env.Confirm)
	if err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := place(p.accepted, out); err != nil {
		return nil, err
	}

	r.Root = ""
	r.Message = o.Journal.Mask(p.message)
	r.Withheld = nil
	r.MadeUp = &MadeUp{Replaced: review.Replaced, Kept: review.Kept, Replays: p.replays}
	r.Edges = labelsOf(d.edges)
	r.Review = review.Lines()
	for i, line := range r.Review {
		r.Review[i] = o.Journal.Mask(line)
	}
	if d.doubt != nil {
		return r, fmt.Errorf("%s was written, but may not show where the failure begins and ends, as %w. "+
			"`tfbisect run` on it will tell", out, d.doubt)
	}
	return r, nil
}

// maxRounds bounds how often a configuration is reduced in order to keep its range.
const maxRounds = 3

// reduceToDraft reduces on the start release alone, which is cheap and mostly
// enough. Where that moves an end of the range, it begins again with those releases too.
func (o oracle) reduceToDraft(ctx, limited context.Context) (*Result, *draft, error) {
	for round := 1; ; round++ {
		dir, err := o.Lab.Scratch("example")
		if err != nil {
			return nil, nil, err
		}
		r, err := o.write(ctx, limited, dir)
		if err != nil {
			return nil, nil, err
		}
		d, err := o.newDraft(ctx, r, dir)
		if err != nil {
			return nil, nil, err
		}
		var moved []edge
		d.doubt = d.findEdges(ctx)
		if d.doubt == nil {
			moved, d.doubt = d.movedEdges(ctx)
		}
		if len(moved) > 0 && round < maxRounds {
			o.Journal.Say("That example behaves otherwise on %s, so it is reduced again", words.List(labelsOf(moved)))
			o.bounds = slices.Concat(o.bounds, moved)
			continue
		}
		if len(moved) > 0 {
			d.doubt = fmt.Errorf("it behaves otherwise than the whole recording on %s", words.List(labelsOf(moved)))
		}
		return r, d, ctx.Err()
	}
}

func labelsOf(edges []edge) (labels []string) {
	for _, e := range edges {
		labels = append(labels, e.run.Label)
	}
	return labels
}

// askAboutSecrets returns an error unless the user agrees to a file with secrets in these places. confirm may be nil.
func askAboutSecrets(places []string, j *journal.Journal, confirm func() bool) error {
	if len(places) == 0 {
		return nil
	}
	need := "the failure shows only with a secret, or a part of one, as it is in " + strings.Join(places, "; ")
	advice := "Record the failure again with a secret that you can throw away"
	if confirm == nil {
		advice += ", or run this on a terminal, where you can agree to keep it"
	} else {
		j.Say("To go on, the file must hold a secret: %s.", need)
		if confirm() {
			return nil
		}
	}
	return fmt.Errorf("nothing was written, as %s. %s", need, advice)
}

// place copies a file to out, where it appears whole or not at all.
func place(file, out string) error {
	beside, err := os.MkdirTemp(filepath.Dir(out), ".tfbisect-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(beside) }()
	copied := filepath.Join(beside, filepath.Base(out))
	if err := errors.Join(disk.CopyFile(file, copied, 0o600), checkRecordingOut(out)); err != nil {
		return err
	}
	return os.Rename(copied, out)
}
