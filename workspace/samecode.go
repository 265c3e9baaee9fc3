package workspace

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// SameCode reports whether two snapshots have the same files, modules and variables, whatever they say
// of the versions to install. With the same providers and state, they then have the same plan.
func (s *Snapshot) SameCode(other *Snapshot) bool {
	if s.settings != other.settings {
		return false
	}
	own, err := s.fileDigests()
	if err != nil {
		return false
	}
	others, err := other.fileDigests()
	return err == nil && maps.Equal(own, others)
}

// fileDigests returns one for each file and link that a plan may read, by its path from the root module.
func (s *Snapshot) fileDigests() (map[string]string, error) {
	texts := s.textsWithoutVersions()
	var moduleDirs []string
	for _, m := range s.root.modules() {
		moduleDirs = append(moduleDirs, m.dir)
	}
	dataDir := filepath.Join(s.layout.dir, dataDirName)
	digests := map[string]string{}
	for _, e := range s.entries {
		path := filepath.Join(s.top, e.path)
		unused := disk.Within(dataDir, e.path) && !withinAny(moduleDirs, path)
		if e.mode.IsDir() || e.path == s.layout.state || unused {
			continue
		}
		name, err := filepath.Rel(s.layout.dir, e.path)
		if slices.Contains(s.layout.varFiles, e.path) {
			name = e.path
		}
		hash := sha256.New()
		if text, isConfiguration := texts[path]; isConfiguration {
			_, _ = hash.Write(text)
		} else if err == nil && e.mode.IsRegular() {
			err = withFile(path, func(f io.Reader) error {
				_, err := io.Copy(hash, f)
				return err
			})
		}
		if err != nil {
			return nil, err
		}
		digests[name] = fmt.Sprintf("%x %v %q", hash.Sum(nil), e.mode&0o100, e.target)
	}
	return digests, nil
}

// textsWithoutVersions returns the configuration files by the paths of their copies. They
// lack the providers' constraints, and the sources and versions of the modules that were downloaded.
func (s *Snapshot) textsWithoutVersions() map[string][]byte {
	versions := map[string][]hcl.Range{}
	add := func(at hcl.Range) { versions[at.Filename] = append(versions[at.Filename], at) }
	for _, n := range s.root.all() {
		for name, r := range n.mod.required {
			// The text behind a dynamic entry may be a resource's too.
			dynamic := slices.ContainsFunc(n.mod.dynamic, func(e tflang.RequiredProvider) bool { return e.Name == name })
			if len(r.constraints) > 0 && !dynamic {
				add(r.at)
			}
		}
		for _, name := range []string{"source", "version"} {
			if arg := n.args[name]; arg != nil && !n.isLocal() && disk.Within(s.top, n.mod.dir) {
				add(arg.Expr.Range())
			}
		}
	}
	texts := map[string][]byte{}
	for _, m := range s.root.modules() {
		for _, file := range m.files {
			path := filepath.Join(m.dir, file.name)
			texts[placeBelow(s.top, path)] = withoutRanges(file.text, versions[path])
		}
	}
	return texts
}

func withoutRanges(text []byte, ranges []hcl.Range) (rest []byte) {
	slices.SortFunc(ranges, func(a, b hcl.Range) int { return a.Start.Byte - b.Start.Byte })
	from := 0
	for _, at := range slices.Compact(ranges) {
		rest = append(rest, text[from:at.Start.Byte]...)
		from = at.End.Byte
	}
	return append(rest, text[from:]...)
}
