package recording

import (
	"archive/zip"
	"bytes"
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const goodManifest = `{"format_version":1,"command":"plan","cli":{"version":"1.11.4"},"directory":"c"`

type entry struct {
	name, content string
	mode          fs.FileMode
	size          uint64 // to declare, if not the true one
}

func manifest(more string) entry {
	return entry{name: manifestName, content: goodManifest + more + "}"}
}

func link(name, target string) entry { return entry{name: name, content: target, mode: fs.ModeSymlink} }

// archive makes a zip of the entries, with whatever a good recording needs and they lack.
func archive(entries ...entry) []byte {
	for _, needed := range []entry{manifest(""), {name: callsName, content: `{"log":{"entries":[]}}`}, {name: "files/c/main.tf"}} {
		if !strings.Contains(names(entries), needed.name+"\n") {
			entries = append(entries, needed)
		}
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, UncompressedSize64: e.size, CompressedSize64: uint64(len(e.content))}
		header.SetMode(e.mode | 0o644)
		create := w.CreateHeader
		if e.size > 0 {
			create = w.CreateRaw
		}
		must(io.WriteString(must(create(header)), e.content))
	}
	_ = w.Close()
	return out.Bytes()
}

func names(entries []entry) string {
	var text strings.Builder
	for _, e := range entries {
		text.WriteString(e.name + "\n")
	}
	return text.String()
}

// use does all that a replay does with a file, in dir.
func use(dir string, content []byte) (Tree, error) {
	path, into := filepath.Join(dir, "r.tfrec"), filepath.Join(dir, "unpacked")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return Tree{}, err
	}
	r, err := Open(path)
	if err != nil {
		return Tree{}, err
	}
	defer func() { _ = r.Close() }()
	if err := r.ReadCalls(func(calls io.Reader) error { return har.Read(calls, func(har.Call) error { return nil }) }); err != nil {
		return Tree{}, err
	}
	_ = os.Mkdir(into, 0o700)
	return r.Unpack(into)
}

func TestBadRecordingsAreRefused(t *testing.T) {
	good := archive(entry{name: "files/c/a.tf", content: "some content"})
	many := make([]entry, maxEntries)
	for i := range many {
		many[i].name = strconv.Itoa(i)
	}
	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"empty":              {nil, "damaged, or is not a recording"},
		"cut short":          {good[:len(good)/2], "damaged, or is not a recording"},
		"a flipped byte":     {bytes.Replace(good, []byte("some content"), []byte("some CONTENT"), 1), "checksum"},
		"another zip":        {bytes.ReplaceAll(good, []byte(manifestName), []byte("whatever.json")), "no manifest.json"},
		"no calls":           {bytes.ReplaceAll(good, []byte(callsName), []byte("other.har")), "no calls.har"},
		"broken calls":       {archive(entry{name: callsName, content: `{"log":{"entries":[{`}), "calls.har"},
		"a newer format":     {archive(entry{name: manifestName, content: `{"format_version":2,"cli":3}`}), "upgrade tfbisect"},
		"dots":               {archive(entry{name: "files/../../x"}), "leads outside"},
		"an absolute name":   {archive(entry{name: "/tmp/x"}), "leads outside"},
		"twice":              {archive(entry{name: "files/a"}, entry{name: "files/a"}), "twice"},
		"a pipe":             {archive(entry{name: "files/a", mode: fs.ModeNamedPipe}), "not a file"},
		"a linked state":     {archive(link(stateName, "files/c/main.tf")), "not a file"},
		"an absolute link":   {archive(link("files/c/l", "/etc/passwd")), "leads outside"},
		"a link up":          {archive(link("files/c/l", "../../..")), "leads outside"},
		"a link to the top":  {archive(link("files/c/l", "../..")), "leads outside"},
		"below a link":       {archive(link("files/c/l", ".."), link("files/c/l/m", "../..")), "below a link"},
		"a module outside":   {archive(manifest(`,"directory":"../.."`)), "leads outside"},
		"no such module":     {archive(manifest(`,"directory":"d"`)), "lacks the directory"},
		"variables outside":  {archive(manifest(`,"variable_files":["/etc/passwd"]`)), "leads outside"},
		"another command":    {archive(manifest(`,"command":"force-unlock"`)), "cannot be run"},
		"an option to write": {archive(manifest(`,"options":["-out=/tmp/x"]`)), "cannot be run"},
		"an option to read":  {archive(manifest(`,"options":["-var-file=/etc/passwd"]`)), "cannot be run"},
		"a forged lock":      {archive(manifest(`,"providers":[{"address":"a/b\" {}"}]`)), "has the address"},
		"huge files":         {archive(entry{name: "files/a", size: 1 << 63}, entry{name: "files/b", size: 1 << 63}), "limit of 2 GiB"},
		"a huge state":       {archive(entry{name: stateName, size: maxState + 1}), "limit of 1 GiB"},
		"huge calls":         {archive(entry{name: callsName, size: har.MaxBytes + 1}), "limit of 2 GiB"},
		"a huge manifest":    {archive(entry{name: manifestName, size: maxManifest + 1}), "over the limit"},
		"more than declared": {archive(entry{name: "files/a", content: "longer", size: 1}), "cannot be read"},
		"too many entries":   {archive(many...), "more entries than the limit"},
	} {
		if _, err := use(t.TempDir(), test.content); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestNoLinkLeadsOutside(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		way := func(steps ...string) *rapid.Generator[string] {
			return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(steps), 1, 3), func(s []string) string { return strings.Join(s, "/") })
		}
		var entries []entry
		for range rapid.IntRange(1, 3).Draw(t, "links") {
			entries = append(entries, link("files/c/"+way("a", "b").Draw(t, "name"), way("a", "b", "c", "..", ".").Draw(t, "target")))
		}
		tree, err := use(must(os.MkdirTemp(base, "")), archive(entries...))
		if err != nil {
			return
		}
		for _, e := range entries {
			if to, err := filepath.EvalSymlinks(filepath.Join(tree.Top, "..", e.name)); err == nil &&
				!strings.HasPrefix(to, tree.Top) {
				t.Fatalf("%s leads to %s", e.name, to)
			}
		}
	})
}

func TestWrittenRecordingOpens(t *testing.T) {
	top, out := t.TempDir(), filepath.Join(t.TempDir(), "r")
	var plan bytes.Buffer
	w := zip.NewWriter(&plan)
	must(w.Create("tfplan"))
	_ = w.Close()
	for name, content := range map[string]string{
		"c/main.tf": "main", "c/terraform.tfstate": "state", "c/old.tfrec": "old", "c/saved": plan.String(), "m/run.sh": "script",
	} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700)
		if err := os.WriteFile(filepath.Join(top, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	want := Manifest{
		Format: Format, Command: "apply", Options: []string{"-destroy"}, CLI: CLI{Version: "1.5.7"}, Dir: "c",
		Providers: []Provider{{Address: "registry.terraform.io/hashicorp/aws", Version: "5.0.0"}},
	}
	if err := Write(
		out,
		Contents{want, Tree{top, filepath.Join(top, "c", "terraform.tfstate")}, func(*har.Writer) error { return nil }},
	); err != nil {
		t.Fatal(err)
	}
	if mode := must(os.Stat(out)).Mode().Perm(); !Is(out) || Is(top) || runtime.GOOS != "windows" && mode != 0o600 {
		t.Errorf("the file has mode %o, or is not told from a directory", mode)
	}
	r := must(Open(out))
	defer func() { _ = r.Close() }()
	tree, got := must(r.Unpack(t.TempDir())), map[string]string{}
	_ = fs.WalkDir(os.DirFS(tree.Top), ".", func(path string, d fs.DirEntry, _ error) error {
		if !d.IsDir() {
			got[path] = string(must(os.ReadFile(filepath.Join(tree.Top, path))))
		}
		return nil
	})
	got["state"] = string(must(os.ReadFile(tree.State)))
	if diff := cmp.Diff(want, r.Manifest) + cmp.Diff(map[string]string{
		"c/main.tf": "main", "m/run.sh": "script", "state": "state",
		"c/.terraform.lock.hcl": "provider \"registry.terraform.io/hashicorp/aws\" {\n  version = \"5.0.0\"\n}\n",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEnvironment(t *testing.T) {
	m := Manifest{
		Providers: []Provider{{Address: "hashicorp/aws"}, {Address: "a/shop"}},
		Variables: map[string]string{"v": "1"},
	}
	secrets := m.KeepEnvironment([]string{
		"AWS_REGION=eu-west-1",
		"AWS_ACCESS_KEY_ID=id",
		"AWS_SESSION_TOKEN=token",
		"AWS_PROFILE=prod",
		"AWS_CONFIG_FILE=/a",
		"SHOP_URL=https://u:p@a.test",
		"SHOP_KEY=key",
		"SHOP_SIZE=1",
		"GITHUB_TOKEN=other",
		"HOME=/home/a",
	})
	if diff := cmp.Diff(har.Secrets{
		"id":                 har.PlaceholderKeyID,
		"token":              har.Placeholder,
		"https://u:p@a.test": har.Placeholder,
		"key":                har.Placeholder,
	}, secrets) + cmp.Diff(map[string]string{"AWS_REGION": "eu-west-1", "SHOP_SIZE": "1"}, m.Settings); diff != "" {
		t.Error(diff)
	}

	// A stranger chooses the providers' names too.
	m.Providers = append(m.Providers, Provider{Address: "a/ld"}, Provider{Address: "a/tf"}, Provider{Address: "a/tfbisect"})
	for _, name := range []string{"LD_PRELOAD", "TF_CLI_ARGS", "TFBISECT_LAUNCH", "PATH", "SHOP_A=B", "AWS_CONFIG_FILE"} {
		m.Settings[name], m.Credentials = "x", append(m.Credentials, name)
	}
	if diff := cmp.Diff(map[string]string{
		"TF_VAR_v":                  "1",
		"AWS_REGION":                "eu-west-1",
		"SHOP_SIZE":                 "1",
		"AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID":         har.PlaceholderKeyID,
		"AWS_SECRET_ACCESS_KEY":     har.Placeholder,
		"AWS_SESSION_TOKEN":         har.Placeholder,
		"SHOP_URL":                  har.Placeholder,
		"SHOP_KEY":                  har.Placeholder,
	}, m.Environment()); diff != "" {
		t.Error(diff)
	}
}
