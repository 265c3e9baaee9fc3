package workspace

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// Sandbox is a private copy of a snapshot, in which Terraform runs without init.
type Sandbox struct {
	Root     string   // the top; the user's files keep their absolute paths below it
	Dir      string   // the root module
	State    string   // the state's copy; it does not exist if there is no state
	VarFiles []string // to pass as -var-file, in this order

	release func()
}

// Close hands the sandbox back for reuse. Nothing may be running in it any more.
// Closing it again does nothing.
func (b *Sandbox) Close() error {
	b.release()
	return nil
}

// layout holds a sandbox's paths relative to its top.
type layout struct {
	dir, state string
	varFiles   []string
}

func (l layout) under(top string) *Sandbox {
	b := &Sandbox{Root: top, Dir: filepath.Join(top, l.dir), State: filepath.Join(top, l.state)}
	for _, name := range l.varFiles {
		b.VarFiles = append(b.VarFiles, filepath.Join(top, name))
	}
	return b
}

// entry is a file, directory or link of the snapshot.
type entry struct {
	path   string // relative to the top
	mode   fs.FileMode
	time   time.Time
	target string
}

// stamp changes whenever a file does.
type stamp struct {
	mode              fs.FileMode
	size              int64
	modified, changed int64
}

// copyOf is a sandbox's directory, with the stamp of each entry as it was made.
type copyOf struct {
	top    string
	stamps map[string]stamp
}

// listEntries records the finished tree, parents first, and writes all but the state and .git to digest.
func (s *Snapshot) listEntries(ctx context.Context, digest io.Writer, scratch string) error {
	stable := strings.NewReplacer()
	if scratch != "" {
		stable = strings.NewReplacer(filepath.Base(scratch), "")
	}
	// Copies get a time in the past, so that a write shows even on a coarse clock.
	latest := time.Now().Add(-5 * time.Second)
	var size int64
	return filepath.Walk(s.top, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		e := entry{mode: info.Mode(), time: info.ModTime()}
		if e.path, err = filepath.Rel(s.top, path); err != nil {
			return err
		}
		if e.time.After(latest) {
			e.time = latest
		}
		if e.mode&fs.ModeSymlink != 0 {
			if e.target, err = os.Readlink(path); err != nil {
				return err
			}
		}
		s.entries = append(s.entries, e)
		if withinAny(s.gitDirs, path) {
			return ctx.Err() // a fetch or a commit elsewhere must not keep a run from resuming
		}
		_, _ = fmt.Fprintf(digest, "%q %v %q\n",
			stable.Replace(e.path), e.mode&(fs.ModeType|0o100), stable.Replace(e.target))
		if !e.mode.IsRegular() || e.path == s.layout.state {
			return ctx.Err()
		}
		size += info.Size()
		if err := checkSize(len(s.entries), size); err != nil {
			return fmt.Errorf("cannot copy the configuration with its modules: %w", err)
		}
		_, _ = fmt.Fprintln(digest, info.Size())
		return withFile(path, func(f io.Reader) error {
			_, err := io.Copy(digest, f)
			return err
		})
	})
}

// Sandbox returns a copy of the snapshot that no one else has open. A closed one
// is reused, and only what its last run added, changed or removed is put right.
func (s *Snapshot) Sandbox() (*Sandbox, error) {
	for {
		c, reused := s.take()
		err := s.restore(c)
		if err == nil {
			b := s.layout.under(c.top)
			b.release = sync.OnceFunc(func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.idle = append(s.idle, c)
			})
			return b, nil
		}
		_ = disk.RemoveAll(c.top) // else it goes with the snapshot
		if !reused {
			return nil, fmt.Errorf("cannot make a sandbox: %w; check the free space there", err)
		}
	}
}

func (s *Snapshot) take() (c *copyOf, reused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.idle); n > 0 {
		c = s.idle[n-1]
		s.idle = s.idle[:n-1]
		return c, true
	}
	s.made++
	return &copyOf{top: filepath.Join(s.dir, strconv.Itoa(s.made)), stamps: map[string]stamp{}}, false
}

func (s *Snapshot) restore(c *copyOf) error {
	intact := make(map[string]bool, len(c.stamps))
	if len(c.stamps) > 0 {
		if err := c.prune(".", intact); err != nil {
			return err
		}
	}
	for _, e := range s.entries {
		if intact[e.path] {
			continue
		}
		path := filepath.Join(c.top, e.path)
		err := e.make(filepath.Join(s.top, e.path), path)
		if err == nil {
			c.stamps[e.path], err = stampOf(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prune removes whatever is not as it was made, and records the rest. It follows no link.
func (c *copyOf) prune(rel string, intact map[string]bool) error {
	path := filepath.Join(c.top, rel)
	now, err := stampOf(path)
	if was, ok := c.stamps[rel]; err != nil || !ok || now != was {
		return disk.RemoveAll(path)
	}
	intact[rel] = true
	if !now.mode.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if err == nil {
			err = c.prune(filepath.Join(rel, e.Name()), intact)
		}
	}
	return err
}

func stampOf(path string) (stamp, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}, err
	}
	if info.IsDir() { // its entries are compared one by one
		return stamp{mode: info.Mode()}, nil
	}
	return stamp{info.Mode(), info.Size(), info.ModTime().UnixNano(), changeTime(info)}, nil
}

func (e entry) make(from, to string) error {
	switch {
	case e.mode.IsDir():
		if err := os.Mkdir(to, 0o700); err != nil {
			return err
		}
		return os.Chmod(to, e.mode.Perm()|0o700)
	case e.target != "":
		return os.Symlink(e.target, to)
	}
	return copyFile(from, to, e.mode, e.time)
}
