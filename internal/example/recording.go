package example

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/disk"
	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/shareable"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/traffic/har"
	"github.com/tfbisect/tfbisect/internal/words"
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

// writeRecording reduces a recording's configuration, and packs that with the calls that
// it needs and placeholders for its secrets. Only what has been verified is written to out.
func writeRecording(ctx context.Context, s investigate.Setting, l *lab.Lab, out string, budget time.Duration,
	env investigate.Env,
) (*Result, error) {
	dir, err := l.Scratch("example")
	if err != nil {
		return nil, err
	}
	r, err := write(ctx, s, l, dir, budget)
	if err != nil {
		return nil, err
	}
	if r.Miss != nil {
		return r, nil
	}
	d, err := newDraft(ctx, r, dir)
	if err != nil {
		return nil, err
	}
	secrets, err := d.secrets(ctx)
	if err != nil {
		return nil, err
	}
	s.Journal.Say("Replacing %s, and replaying the result", words.Count(len(secrets), "secret"))
	replaced, err := shareable.Replaceable(secrets, func(some har.Secrets) (bool, error) {
		return d.stillFails(ctx, some, env)
	})
	if err != nil {
		return nil, err
	}
	if err := d.pack(out, replaced); err != nil {
		return nil, err
	}
	r.Root, r.Withheld = "", nil
	if r.Review, err = shareable.ReviewFile(out); len(replaced) < len(secrets) {
		warning := words.Count(len(secrets)-len(replaced), "secret value") +
			" LEFT IN, as the failure does not show with a placeholder"
		r.Review = slices.Insert(r.Review, 0, warning)
	}
	return r, err
}

// stillFails packs the draft with some secrets replaced, and replays that file in a lab of its own.
func (d *draft) stillFails(ctx context.Context, secrets har.Secrets, env investigate.Env) (bool, error) {
	dir, err := d.lab.Scratch("packed")
	if err != nil {
		return false, err
	}
	flags := d.Spec.Flags
	flags.Dir = filepath.Join(dir, "example"+recording.Extension)
	flags.Vars, flags.Targets, flags.Verbose = nil, nil, false
	for _, p := range d.manifest.Providers { // the user has agreed to each already
		flags.TrustProviders = append(slices.Clip(flags.TrustProviders), p.Address)
	}
	if err := d.pack(flags.Dir, secrets); err != nil {
		return false, err
	}
	sp, err := spec.New(flags)
	if err != nil {
		return false, err
	}
	env.Display = nil // its notes have all been given
	s, l, err := investigate.Open(ctx, sp, env, env.NewJournal(""))
	if err != nil && len(secrets) > 0 && ctx.Err() == nil {
		return false, nil // a placeholder has broken the configuration
	} else if err != nil {
		return false, err
	}
	defer l.Close()
	runs, err := s.Prober.After(d.start).Until(ctx, d.request(false), d.evidence.Repeats, d.shows)
	return err == nil && d.shows(runs[len(runs)-1].Seen), err
}

// eachCall reads the calls that the example plays.
func (d *draft) eachCall(use func(har.Call) error) error {
	whole, err := recording.Load(d.Spec.Flags.Dir)
	if err != nil {
		return err
	}
	position := -1
	return errors.Join(whole.ReadCalls(func(archive io.Reader) error {
		return har.Read(archive, func(c har.Call) error {
			position++
			if _, played := slices.BinarySearch(d.calls, position); played {
				return use(c)
			}
			return nil
		})
	}), whole.Close())
}
