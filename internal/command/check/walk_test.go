package check

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// tree makes files. A text that begins with "-> " makes a link, where there are such.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func namesOf(t *testing.T, f Options) (names []string) {
	t.Helper()
	cases, err := findCases(f.Shared.Path, "")
	if err == nil {
		cases, err = f.choose(cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		names = append(names, c.name)
	}
	return names
}

const thing = `resource "acme_thing" "a" {}`

func TestWhichDirectoriesAreCases(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"flat": {map[string]string{
			"main.tf": "", "a/main.tf": "", "a/modules/m/main.tf": "", "a/x.tfrec": "", "b.tfrec": "", "c.tfrec.zip": "",
			"empty/README": "", "_shared/main.tf": "", ".git/x.tf": "", "provider/a.tf": thing, "provider/b.tf": thing,
			"resources/main.tf": `module "m" { source = "./m" }`, "resources/m/main.tf": "",
		}, []string{"a", "b.tfrec", "c.tfrec.zip", "empty", "provider", "resources"}},
		"nested": {map[string]string{
			"x/a/main.tofu": "", "x/b/c/main.tf.json": "{}", "x/b/d.tfrec": "", "x/import/import.sh": "", "x/_old/main.tf": "",
			"x/.terraform/modules/m/main.tf": "", "x/options/tfbisect.hcl": "",
		}, []string{"x/a", "x/b/c", "x/b/d.tfrec", "x/options"}},
		"examples": {map[string]string{
			"provider/a.tf": `provider "acme" {}`, "provider/b.tf": `provider "acme" {}`, "resources/stray.tf": thing,
			"resources/clash/a.tf": thing, "resources/clash/b.tf": thing, "resources/clash/import.sh": "",
			"resources/parts/a.tf": thing, "resources/parts/b.tf": `output "a" {}`, "resources/parts/override.tf": thing,
			"resources/parts/a.tofu": thing, "resources/broken/a.tf": "resource {",
		}, []string{
			"provider/a.tf", "provider/b.tf", "resources", "resources/broken", "resources/clash/a.tf",
			"resources/clash/b.tf", "resources/parts",
		}},
		"links": {map[string]string{
			"a/main.tf": "", "b": "-> a", "dangling": "-> nowhere", "x/up": "-> ..", "x/here": "-> .", "x/self": "-> self",
			"x/linked": "-> ../a",
		}, []string{"a", "b", "dangling", "x/linked"}},
	} {
		if name == "links" && runtime.GOOS == "windows" {
			continue
		}
		if diff := cmp.Diff(c.want, namesOf(t, Options{Shared: session.Options{Path: tree(t, c.files)}})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestChoosingCases(t *testing.T) {
	all := session.Options{Path: tree(t, map[string]string{"a/x/main.tf": "", "a/y/main.tf": "", "ab/main.tf": ""})}
	for want, f := range map[string]Options{
		"a/x ab":  {Shard: Shard{1, 2}},
		"a/y":     {Only: []string{"./a/"}, Shard: Shard{2, 2}},
		"a/x a/y": {Only: []string{"a/y", "a"}},
		"":        {Shard: Shard{4, 4}},
	} {
		f.Shared = all
		if got := strings.Join(namesOf(t, f), " "); got != want {
			t.Errorf("%v %s: got %q, want %q", f.Only, f.Shard, got, want)
		}
	}
	if _, err := (Options{Only: []string{"a/z"}}).choose([]testCase{{name: "a/x"}}); !strings.Contains(fmt.Sprint(err), "names no case") {
		t.Errorf("got %v", err)
	}
}

func TestExamplesGetTheirProviderDeclared(t *testing.T) {
	declares := func(source string) string {
		return fmt.Sprintf("terraform {\n  required_providers {\n    acme = { source = %q }\n  }\n}\n", source)
	}
	root := tree(t, map[string]string{
		"provider/provider.tf":  declares("corp/acme"),
		"resources/a/a.tf":      thing + "\n" + `resource "aws_vpc" "b" {}`,
		"resources/own/a.tf":    declares("fork/acme") + thing,
		"functions/f/a.tf":      `output "o" { value = provider::time::parse(provider::terraform::encode_expr(1)) }`,
		"not-an-example/any.tf": thing,
	})
	for provider, source := range map[string]string{"": "corp/acme", "other/acme": "other/acme"} {
		cases, err := findCases(root, provider)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, c := range cases {
			got[c.name] = fmt.Sprint(c.documented, " ", c.undeclared)
		}
		if diff := cmp.Diff(map[string]string{
			"provider": "acme map[]", "resources/a": "acme map[acme:" + source + "]", "resources/own": "acme map[]",
			"functions/f": "acme map[time:hashicorp/time]", "not-an-example": " map[]",
		}, got); diff != "" {
			t.Errorf("--provider %q: %s", provider, diff)
		}
	}
}

func TestMostUsed(t *testing.T) {
	for uses, want := range map[string]string{"a,b a": "a", "a b": "", "b a,b a a": "a", "a a b": "a", "": ""} {
		var outlines []tflang.Outline
		for example := range strings.FieldsSeq(uses) {
			outlines = append(outlines, tflang.Outline{Providers: strings.Split(example, ",")})
		}
		if got := mostUsed(outlines); got != want {
			t.Errorf("%q: got %q, want %q", uses, got, want)
		}
	}
}
