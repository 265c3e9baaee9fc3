package minimize

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/secret/redact"
)

// files maps slash paths to contents.
type files map[string]string

func (f files) all() string { return fmt.Sprint(map[string]string(f)) }

// has ignores how the text is aligned.
func (f files) has(parts ...string) bool {
	text := strings.Join(strings.Fields(f.all()), " ")
	return !slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(text, p) })
}

func read(dir string) (files, error) {
	f := files{}
	return f, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		src, err := os.ReadFile(filepath.Join(dir, name))
		f[name] = string(src)
		return err
	})
}

// dangling finds a syntax error, or a reference to something that its module does not declare.
func (f files) dangling() string {
	declared, used := map[string]bool{}, []string{}
	for name, src := range f {
		if path.Ext(name) == ".json" && strings.Contains(name, ".tf.") {
			return ""
		} else if path.Ext(name) != ".tf" {
			continue
		}
		parsed, diags := hclsyntax.ParseConfig([]byte(src), name, hcl.InitialPos)
		if diags.HasErrors() {
			return diags.Error()
		}
		dir := path.Dir(name) + ":"
		for _, b := range parsed.Body.(*hclsyntax.Body).Blocks {
			prefix := map[string]string{"variable": "var.", "module": "module.", "data": "data."}[b.Type]
			declared[dir+prefix+strings.Join(b.Labels, ".")] = true
			for local := range b.Body.Attributes {
				declared[dir+"local."+local] = declared[dir+"local."+local] || b.Type == "locals"
			}
			if b.Type == "moved" || b.Type == "removed" {
				continue
			}
			_ = hclsyntax.VisitAll(b.Body, func(n hclsyntax.Node) hcl.Diagnostics {
				if e, ok := n.(*hclsyntax.ScopeTraversalExpr); ok {
					if ref := reference.FindString(string(e.Range().SliceBytes([]byte(src)))); ref != "" {
						used = append(used, dir+ref)
					}
				}
				return nil
			})
		}
	}
	for _, ref := range used {
		if !declared[ref] {
			return ref
		}
	}
	return ""
}

var (
	reference = regexp.MustCompile(`^(var|local|module|data\.\w+|\w+_\w+)\.\w+`)
	cloud     = tfaddr.MustParseProviderSource("hashicorp/cloud")
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// setUp writes a configuration. The oracle sees every candidate, and one that is not valid is a fault.
func setUp(t fataler, top string, given files, fails func(files) bool, addresses ...string) Input {
	t.Helper()
	root := filepath.Join(top, "my cönfig")
	for name, src := range given {
		if err := create(filepath.Join(root, name), 0o644, strings.NewReader(src)); err != nil {
			t.Fatalf("%v", err)
		}
	}
	return Input{
		Root: root, Dir: root, State: filepath.Join(root, "terraform.tfstate"), Scratch: filepath.Join(top, "scratch"),
		Addresses: addresses, Subject: cloud, Pins: map[tfaddr.Provider]string{cloud: "4.11.0"},
		Masker: redact.New(),
		Try: func(_ context.Context, dir string, _ []string) (bool, error) {
			for filepath.Base(dir) != "example" {
				dir = filepath.Dir(dir)
			}
			f, err := read(dir)
			if bad := f.dangling(); bad != "" {
				return false, fmt.Errorf("invalid candidate: %s in %s", bad, f.all())
			}
			return fails(f), err
		},
	}
}

func reduced(t fataler, in Input) (*Example, files) {
	t.Helper()
	return reducedUntil(context.Background(), t, in)
}

func reducedUntil(ctx context.Context, t fataler, in Input) (*Example, files) {
	t.Helper()
	before, _ := read(in.Root)
	var calls atomic.Int64
	try := in.Try
	in.Try = func(ctx context.Context, dir string, varFiles []string) (bool, error) {
		calls.Add(1)
		return try(ctx, dir, varFiles)
	}
	e, err := Reduce(ctx, in)
	if err != nil {
		t.Fatalf("%v", err)
	}
	out := filepath.Join(in.Scratch, "out")
	if err := e.Write(out); err != nil {
		t.Fatalf("%v", err)
	}
	f, _ := read(out)
	for name, src := range f {
		if path.Ext(name) == ".tf" && string(hclwrite.Format([]byte(src))) != src {
			t.Fatalf("%s is not formatted:\n%s", name, src)
		}
	}
	if after, _ := read(in.Root); after.all() != before.all() || e.Attempts != int(calls.Load()) {
		t.Fatalf("the input changed, or %d attempts were counted of %d", e.Attempts, calls.Load())
	}
	return e, f
}

func expect(t *testing.T, f files, present, absent []string) {
	t.Helper()
	for _, text := range slices.Concat(present, absent) {
		if want := slices.Contains(present, text); f.has(text) != want {
			t.Errorf("%q present = %v, want %v in\n%s", text, !want, want, f.all())
		}
	}
}

func needs(parts ...string) func(files) bool { return func(f files) bool { return f.has(parts...) } }

func stateOf(resources ...string) string {
	return `{"version":4,"serial":1,"lineage":"l","outputs":{},"resources":[` + strings.Join(resources, ",") + `]}`
}

func stored(module, name string, dependencies string) string {
	return fmt.Sprintf(`{"module":%q,"mode":"managed","type":"cloud_thing","name":%q,"provider":"provider[\"registry.terraform.io/hashicorp/cloud\"]",
"instances":[{"attributes":{"id":"id-%s","big":12345678901234567890},"dependencies":[%s]}]}`, module, name, name, dependencies)
}
