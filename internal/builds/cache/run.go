package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// ErrNoRun means that the run asked for is not in the cache.
var ErrNoRun = errors.New("no saved run")

// A run's ID is its start in UTC, to the millisecond, so that IDs sort by age.
var runID = lazyregexp.New(`^\d{8}-\d{6}-\d{3}$`)

// Run is the directory of one saved run. From NewRun or the first Write until
// Close or the end of the process, it is safe from Prune and Clear.
type Run struct {
	ID  string
	Dir string

	cache *Cache
}

// NewRun creates an empty run.
func (c *Cache) NewRun() (*Run, error) {
	for {
		now := time.Now().UTC()
		r := c.run(fmt.Sprintf("%s-%03d", now.Format("20060102-150405"), now.Nanosecond()/1e6))
		err := os.Mkdir(r.Dir, 0o700)
		if err == nil {
			return r, r.hold()
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		time.Sleep(time.Millisecond)
	}
}

func (c *Cache) run(id string) *Run { return &Run{ID: id, Dir: c.path(runsDir, id), cache: c} }

// Run finds a saved run; an empty id means the newest.
func (c *Cache) Run(id string) (*Run, error) {
	runs, err := c.Runs()
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%w in %s; start one with `tfbisect run`", ErrNoRun, c.dir)
	}
	for _, r := range runs {
		if id == "" || r.ID == id {
			return r, nil
		}
	}
	return nil, fmt.Errorf("%w is called %q; the newest is %s", ErrNoRun, id, runs[0].ID)
}

// Runs lists the saved runs, newest first.
func (c *Cache) Runs() ([]*Run, error) {
	entries, err := os.ReadDir(c.path(runsDir))
	var runs []*Run
	for _, e := range slices.Backward(entries) {
		if e.IsDir() && runID.MatchString(e.Name()) {
			runs = append(runs, c.run(e.Name()))
		}
	}
	return runs, err
}

// Write saves a file in the run, atomically and for the owner only. The name may have directories in it.
func (r *Run) Write(name string, data []byte) error {
	path, err := r.file(name)
	if err != nil {
		return err
	}
	if err := r.hold(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writeAtomic(path, data)
}

// Read returns a file of the run.
func (r *Run) Read(name string) ([]byte, error) {
	path, err := r.file(name)
	if err != nil {
		return nil, err
	}
	// On Windows a file cannot be opened while another process replaces it.
	return robustio.ReadFile(path)
}

// Close lets the run be pruned before this process ends.
func (r *Run) Close() {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	if use := r.cache.openRuns[r.ID]; use != nil {
		_ = use.Unlock()
		delete(r.cache.openRuns, r.ID)
	}
}

func (r *Run) hold() error {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	if r.cache.openRuns[r.ID] == nil {
		r.cache.openRuns[r.ID] = r.cache.lock(r.ID + ".use")
	}
	return r.cache.openRuns[r.ID].RLock()
}

func (r *Run) file(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("the name %q leads out of the run's directory", name)
	}
	return filepath.Join(r.Dir, name), nil
}
