package workspace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	dataDirName  = ".terraform"
	lockFileName = ".terraform.lock.hcl"
	stateName    = "terraform.tfstate"
	stateDirName = "terraform.tfstate.d"

	maxFiles     = 200_000
	maxTreeBytes = 2 << 30
	maxState     = 1 << 30
	maxText      = 64 << 20
	maxCalls     = 20_000
)

// textFile is a file's base name and its content as UTF-8.
type textFile struct {
	name string
	text []byte
}

// decoded drops a byte order mark and converts the UTF-16 that one announces.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(decoded(f), maxText+1))
	if len(text) > maxText {
		return nil, fmt.Errorf("%s is over the limit of %d MB for one configuration or variable file; split it", path, maxText>>20)
	}
	// HCL would read such a file as one line, which a leading comment swallows whole.
	if bytes.Contains(text, []byte("\r")) && !bytes.Contains(text, []byte("\n")) && !json.Valid(text) {
		return nil, fmt.Errorf("%s ends its lines with carriage returns alone, which Terraform does not accept; save it with LF or CRLF", path)
	}
	return text, err
}

// parseFile reads native or JSON syntax, going by the file's name.
func parseFile(path string) (*hcl.File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var file *hcl.File
	var diags hcl.Diagnostics
	if strings.HasSuffix(path, ".json") {
		file, diags = hcljson.Parse(text, path)
	} else {
		file, diags = hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	}
	return file, firstError(diags)
}

// firstError leaves out later diagnostics, which mostly follow from the first.
func firstError(diags hcl.Diagnostics) error {
	for _, d := range diags {
		if d.Severity == hcl.DiagError {
			return fmt.Errorf("%w Correct that file and run again", d)
		}
	}
	return nil
}

func errorAt(r hcl.Range, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", r.Filename, r.Start.Line, fmt.Errorf(format, args...))
}

// configFiles lists a module's files in the order they apply: overrides last.
func configFiles(dir string, tofu bool) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var primary, overrides []string
	for _, e := range entries {
		name := e.Name()
		native := strings.TrimSuffix(name, ".json")
		ext := filepath.Ext(native)
		stem := strings.TrimSuffix(native, ext)
		switch {
		case e.IsDir(), strings.HasPrefix(name, "."):
		case ext != ".tf" && (!tofu || ext != ".tofu"):
		case ext == ".tf" && tofu && exists(filepath.Join(dir, stem+".tofu"+name[len(native):])):
		case isOverride(name):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return append(primary, overrides...), nil
}

func isOverride(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// within reports whether path is dir or lies below it. Both must be clean.
func within(dir, path string) bool {
	const sep = string(filepath.Separator)
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, sep)+sep)
}

// create replaces whatever is at path, so that it never writes through a link.
func create(path string, mode fs.FileMode, content io.Reader) error {
	if err := removeAll(path); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(f, content); err == nil {
		err = f.Chmod(mode) // the umask must not change it: archives hash modes
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}

// removeAll also removes folders that a run has made read-only.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(p string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(p, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
