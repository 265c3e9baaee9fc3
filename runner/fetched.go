package runner

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"sync"

	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// ProtocolDir is where the providers write what they get and return, with Job.ProtocolData. It goes with the run.
func (r *Run) ProtocolDir() string { return cmp.Or(r.memory, r.path("protocol")) }

func (r *Run) makeProtocolDir() error {
	if r.ProtocolInMemory {
		if dir, made := disk.MemoryDir(); made {
			r.memory = dir
			return nil
		}
	}
	return os.Mkdir(r.ProtocolDir(), 0o700)
}

// Fetched counts the data sources and ephemeral resources that the run's commands have said they read.
// Its keys are such as data.acme_zone and ephemeral.acme_token.
func (r *Run) Fetched() map[string]int {
	r.fetched.mu.Lock()
	defer r.fetched.mu.Unlock()
	return maps.Clone(r.fetched.counts)
}

// fetchedLine is not anchored, as a script may put colours or a prefix before it.
var fetchedLine = lazyregexp.New(`((?:data|ephemeral)\.[\w-]+)\.[\pL\d_-]+(?:\[.*\])?: (?:Read|Open|Opening) complete`)

type fetches struct {
	mu     sync.Mutex
	counts map[string]int
}

func (f *fetches) read(line []byte) {
	if !bytes.Contains(line, []byte(" complete after ")) {
		return
	}
	if m := fetchedLine.FindSubmatch(line); m != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.counts[string(m[1])]++
	}
}
