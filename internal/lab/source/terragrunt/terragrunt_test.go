package terragrunt

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := disk.WritePrivate(filepath.Join(dir, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// However the pieces are put together, the result parses, keeps its lines, has no hook, and asks for every path.
func TestRewrite(t *testing.T) {
	type piece struct {
		text string
		asks int
	}
	pieces := []piece{
		{`include "a" { path = find_in_parent_folders("root.hcl") }`, 1},
		{"include {\npath = read_terragrunt_config(\"a\").locals.path\n}", 2},
		{"locals {\na = \"${read_terragrunt_config(\"${get_working_dir()}/a\", {}).b}\"\n}", 1},
		{"locals {\na = read_terragrunt_config(get_terraform_command())\n}", 1},
		{"dependency \"a\" {\nconfig_path = \"../ä\" # why\nskip_outputs = get_terraform_command() == \"x\"\n}", 1},
		{"dependency \"b\" {\nconfig_path = local.a ? \"a\" : \"b\"\nmock_outputs_allowed_terraform_commands = [\n]\n}", 1},
		{"terraform {\nsource = \"a\"\nbefore_hook \"a\" {\nexecute = [read_terragrunt_config(\"a\")]\n}\n}", 0},
		{"locals {\na = run_cmd(\n\"--terragrunt-quiet\", abspath(run_cmd(local.b...)),\n)\nb = run_cmd()\n}", 0},
		{"terraform {\nafter_hook \"a\" {}\nerror_hook \"b\" {\n}\n}", 0},
	}
	r := rewriter{self: `/a "b"/${c}`, socket: "/s", command: "plan", mirror: &mirror{top: "/m"}}
	rapid.Check(t, func(t *rapid.T) {
		var text string
		asks := 0
		for _, p := range rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces") {
			text, asks = text+p.text+"\n", asks+p.asks
		}
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		result, err := r.rewrite("a.hcl", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got := string(result.text)
		_, diags := hclsyntax.ParseConfig(result.text, "a.hcl", hcl.InitialPos)
		if diags.HasErrors() || strings.Count(got, "\n") != strings.Count(text, "\n") ||
			strings.Count(got, askArg) != asks || strings.Contains(got, "_hook") ||
			strings.Contains(got, "get_terraform_command") {
			t.Fatalf("%v, want %d requests in\n%s", diags, asks, got)
		}
	})
}

func TestJSONIsOnlyTakenAsItIs(t *testing.T) {
	for text, taken := range map[string]bool{
		`{"inputs": {"a": "include"}}`:                          true,
		`{"dependency": {"a": {}}}`:                             false,
		`{"include": {"path": "a"}}`:                            false,
		`{"locals": {"a": "${read_terragrunt_config(\"a\")}"}}`: false,
	} {
		if _, err := (rewriter{}).rewrite("terragrunt.hcl.json", []byte(text)); (err == nil) != taken {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestMirrorLeavesTheOriginal(t *testing.T) {
	dir := tree(t, map[string]string{"a/one": "1", "b/two": "2"})
	m := newMirror(filepath.Join(t.TempDir(), "mirror"), dir)
	one := filepath.Join(dir, "a", "one")
	if err := m.replace(one, []byte("new")); err != nil {
		t.Fatal(err)
	}
	two := filepath.Join(dir, "b", "two")
	for path, want := range map[string]string{one: "1", m.place(one): "new", m.place(two): "2"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
	if got := m.unplace("in " + m.place(one)); got != "in "+one {
		t.Errorf("got %q", got)
	}
}

func TestAnchorSource(t *testing.T) {
	home := filepath.ToSlash(tree(t, map[string]string{"local/main.tf": ""}))
	parent := filepath.ToSlash(filepath.Dir(home))
	for source, want := range map[string]string{
		"":                        home,
		".":                       home,
		"local":                   home + "/local",
		"../modules//app":         parent + "/modules//app",
		"..//app":                 parent + "//app",
		"git::../repo//a?ref=v1":  "git::" + parent + "/repo//a?ref=v1",
		"/modules//app":           "/modules//app",
		"example.com/a/b?ref=v1":  "example.com/a/b?ref=v1",
		"tfr:///a/b/c?version=1":  "tfr:///a/b/c?version=1",
		"git::https://a/b.git//c": "git::https://a/b.git//c",
	} {
		if got := anchorSource(source, home); got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
	}
}

func TestExtraArguments(t *testing.T) {
	plan := []string{"plan"}
	blocks := map[string]extraArguments{
		"a_own": {Commands: plan, Arguments: []string{"-var", "a=1", "-target=x", "-lock=false"}},
		"root": {
			Commands: plan, Arguments: []string{"--var-file=f"}, EnvVars: map[string]string{"A": "plan"},
			RequiredVarFiles: []string{"g"}, OptionalVarFiles: []string{"missing"},
		},
		"init": {
			Commands: []string{"init"}, Arguments: []string{"-backend-config", "k=v", "-upgrade"},
			EnvVars: map[string]string{"A": "init", "B": "init"},
		},
		"apply": {Commands: []string{"apply"}, Arguments: []string{"-var=b=2"}},
	}
	order := addExtraNames(addExtraNames(nil, []string{"a_own"}, true), []string{"root"}, false)
	want := extras{
		env: map[string]string{"A": "plan", "B": "init"}, initArgs: []string{"-backend-config", "k=v", "-upgrade"},
		args: []string{"--var-file=f", "-var-file=g", "-var", "a=1", "-target=x", "-lock=false"},
	}
	if diff := cmp.Diff(want, extrasFor("plan", inOrder(blocks, order), "d"), cmp.AllowUnexported(want)); diff != "" {
		t.Error(diff)
	}
}

func TestChooseTerraform(t *testing.T) {
	for _, c := range []struct {
		named           string
		terraform, tofu bool
		want            string
	}{
		{"", true, true, "tofu"}, {"terraform", true, true, "terraform"}, {"", true, false, ""}, {"", false, true, ""},
		{"tofu", false, true, ""}, {"/bin/mine", true, false, "/bin/mine"},
	} {
		if got := chooseTerraform(c.named, c.terraform, c.tofu); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestSettleBackend(t *testing.T) {
	const given = "terraform {\n backend \"gcs\" {\n prefix = \"app\"\n }\n}"
	saved := func(prefix string) string {
		return `{"backend": {"type": "gcs", "config": {"bucket": "b", "prefix": "` + prefix + `"}}}`
	}
	for name, c := range map[string]struct {
		file, text, saved string
		keepsSaved        bool
	}{
		"one line":                 {"a.tf", "terraform {\n backend \"gcs\" { bucket = \"b\" }\n}", saved("app"), true},
		"JSON":                     {"a.tf.json", `{"terraform": {"backend": {"gcs": {"bucket": "b"}}}}`, "", false},
		"init was for another one": {"a.tf", "terraform {\n backend \"gcs\" { bucket = \"b\" }\n}", saved("other"), false},
	} {
		dir := tree(t, map[string]string{c.file: c.text, settingsFile: given})
		working := tree(t, map[string]string{".terraform/terraform.tfstate": c.saved})
		if err := settleBackend(dir, working, working); err != nil {
			t.Fatal(name, err)
		}
		config, err := workspace.Load(workspace.Options{Dir: dir})
		if err != nil {
			t.Fatal(name, err)
		}
		b := config.Backend
		if b.Settings["bucket"].AsString() != "b" || b.Settings["prefix"].AsString() != "app" ||
			(b.Saved != nil) != c.keepsSaved {
			t.Errorf("%s: got %#v", name, b)
		}
	}
	dir := tree(t, map[string]string{"a.tf": "", settingsFile: given})
	if err := settleBackend(dir, dir, dir); err == nil || !strings.Contains(err.Error(), "`backend \"gcs\" {}`") {
		t.Errorf("without a backend block: %v", err)
	}
}

func TestEditable(t *testing.T) {
	u := Unit{origins: origins{
		dir:    tree(t, map[string]string{"source.tf": "a", "own.tf": "b"}),
		home:   tree(t, map[string]string{"own.tf": "b"}),
		source: "git::https://example.com/a.git",
	}}
	got := u.Editable([]workspace.Requirement{{File: "source.tf"}, {File: "a.tf", Module: "module.a"}, {File: "own.tf"}})
	want := []workspace.Requirement{
		{File: "own.tf"}, {File: "source.tf", Module: "terraform.source"}, {File: "a.tf", Module: "module.a"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
