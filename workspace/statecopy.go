package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// stateSummary is what is kept in memory of a state.
type stateSummary struct {
	resources []tfstate.Resource
	managed   []string // instance addresses
	instances int
	secrets   secretSet
	// digest leaves out what differs between two pulls of one state, such as the
	// order of check results and the version of the CLI.
	digest []byte
}

// copyState puts the state at path, or nothing if there is none, and summarises it.
func (c *Config) copyState(ctx context.Context, path string, tools Tools) (*stateSummary, error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), disk.RemoveAll(path)); err != nil {
		return nil, err
	}
	name := "the state " + c.stateFile
	var source io.Reader
	var size int64
	if c.Backend != nil {
		name = "the state from the " + c.Backend.Type + " backend"
		if tools.PullState == nil {
			return nil, fmt.Errorf("cannot read %s; pass a copy with --state", name)
		}
		data, err := tools.PullState(ctx)
		if err != nil {
			return nil, err
		}
		source = bytes.NewReader(bytes.TrimSpace(data))
		size = int64(len(data))
	} else {
		f, err := os.Open(c.stateFile)
		if errors.Is(err, fs.ErrNotExist) {
			return &stateSummary{secrets: newSecretSet()}, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the state: %w", err)
		}
		defer func() { _ = f.Close() }()
		if info, err := f.Stat(); err == nil {
			size = info.Size()
		}
		source = f
	}
	limited := &io.LimitedReader{R: tflang.Decode(source), N: maxState + 1}
	if size <= maxState {
		if err := disk.Replace(path, 0o600, limited); err != nil {
			return nil, fmt.Errorf("cannot copy %s: %w", name, err)
		}
	}
	switch empty := limited.N > maxState; {
	case size > maxState || limited.N == 0:
		return nil, fmt.Errorf("%s is over the limit of %d GB; pass a copy with fewer resources with --state",
			name, maxState>>30)
	case empty && c.opts.StateFile != "":
		return nil, fmt.Errorf("%s is empty; check that `terraform state pull` printed something", name)
	case empty:
		return &stateSummary{secrets: newSecretSet()}, os.Remove(path)
	}
	summary, err := summarise(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", name, err)
	}
	return summary, nil
}

// digestedOutput is what the digest, which saved runs hold, takes of an output.
type digestedOutput struct {
	Value     any
	Sensitive bool
}

func summarise(path string) (*stateSummary, error) {
	sum := &stateSummary{secrets: newSecretSet()}
	hash := sha256.New()
	canonical := json.NewEncoder(hash) // cannot fail on what was decoded from JSON
	var keys []string
	reader := tfstate.Reader{
		Instance: func(in *tfstate.Instance) {
			in.Dependencies = nil // no part of the digest
			_ = canonical.Encode(in)
			sum.secrets.addInstance(in)
			if in.Deposed == "" {
				keys = append(keys, in.KeySuffix())
			}
		},
		Resource: func(r tfstate.Resource) {
			_ = canonical.Encode(r)
			sum.resources = append(sum.resources, r)
			sum.instances += len(keys)
			for _, key := range keys {
				if r.Mode == "managed" {
					sum.managed = append(sum.managed, r.Address()+key)
				}
			}
			keys = nil
		},
		Output: func(name string, o tfstate.Output) {
			_ = canonical.Encode(map[string]digestedOutput{name: {o.Value, o.Sensitive}})
			sum.secrets.addOutput(name, o)
		},
	}
	err := reader.ReadFile(path)
	sum.digest = hash.Sum(nil)
	return sum, err
}
