package write

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

func changedError(path string) error {
	return fmt.Errorf("%s has changed since it was read, so it is not what was tested: run again", path)
}

// A watch knows what the inputs in some directories held.
type watch struct {
	dirs []string
	sums map[string][sha256.Size]byte
	// began is when the configuration was first read, which is a little before sums were taken.
	began time.Time
}

func watchOf(dirs []string, began time.Time) watch {
	w := watch{dirs: slices.Compact(slices.Sorted(slices.Values(dirs))), began: began}
	w.sums = w.read()
	return w
}

func isInput(name string) bool {
	return tflang.IsConfigFile(name) || strings.Contains(name, ".tfvars") || strings.HasSuffix(name, ".hcl") ||
		strings.HasSuffix(name, ".hcl.json")
}

// read leaves out what cannot be read, so that this too shows as a change.
func (w watch) read() map[string][sha256.Size]byte {
	sums := map[string][sha256.Size]byte{}
	for _, dir := range w.dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !isInput(entry.Name()) {
				continue
			}
			if content, err := os.ReadFile(path); err == nil {
				sums[path] = sha256.Sum256(content)
			}
		}
	}
	return sums
}

// check returns an error if an input was added, removed or changed, or one of some further files was saved.
func (w watch) check(further []string) error {
	now := w.read()
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(now)), slices.Sorted(maps.Keys(w.sums)), further) {
		info, err := os.Stat(path)
		if err != nil || now[path] != w.sums[path] || info.ModTime().After(w.began) && info.ModTime().Before(time.Now()) {
			return changedError(path)
		}
	}
	return nil
}

// commit makes all changes or none.
func commit(ctx context.Context, changes []change, drafts []*Draft) error {
	if len(changes) == 0 {
		return nil
	}
	for _, d := range drafts {
		if d.root == nil {
			continue
		}
		if err := d.root.watched.check(slices.Concat(slices.Sorted(maps.Keys(d.files)), d.root.varFiles)); err != nil {
			return err
		}
	}
	var targets []target
	for _, c := range changes {
		content, err := c.content()
		if err != nil {
			return err
		}
		f, err := openUnchanged(c.file)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }() // it has been synced
		targets = append(targets, target{f, c.raw, content})
	}
	if ctx.Err() != nil {
		return errors.New("the run was interrupted")
	}
	return overwriteAll(targets)
}

func openUnchanged(f *file) (*os.File, error) {
	// The superuser could open it all the same.
	if info, err := os.Stat(f.path); err == nil && info.Mode().Perm()&0o222 == 0 {
		return nil, fmt.Errorf("%s is read-only: make it writable, and run again", f.path)
	}
	opened, err := os.OpenFile(f.path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if now, err := io.ReadAll(opened); err != nil || !bytes.Equal(now, f.raw) {
		return nil, errors.Join(changedError(f.path), opened.Close())
	}
	return opened, nil
}

// A writable is an open file.
type writable interface {
	io.WriterAt
	Name() string
	Truncate(size int64) error
	Sync() error
}

type target struct {
	writable
	before, after []byte
}

// overwriteAll writes files in place, which keeps their owners, modes and links, and puts them back if one fails.
// None is cut short before all are written, so that putting them back needs no room on the disk.
func overwriteAll(targets []target) error {
	write := func(t target) error {
		_, err := t.WriteAt(t.after, 0)
		return errors.Join(err, t.Sync())
	}
	cut := func(t target) error { return errors.Join(t.Truncate(int64(len(t.after))), t.Sync()) }
	for _, step := range []func(target) error{write, cut} {
		for _, t := range targets {
			if err := step(t); err != nil {
				return errors.Join(err, restore(targets))
			}
		}
	}
	return nil
}

func restore(targets []target) (failed error) {
	for _, t := range targets {
		_, err := t.WriteAt(t.before, 0)
		if err := errors.Join(err, t.Truncate(int64(len(t.before)))); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s could not be put back, so check it: %w", t.Name(), err))
		}
	}
	return failed
}
