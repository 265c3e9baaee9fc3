package shellfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNamed(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"check.sh": "true", "my dir/check.sh": "true", "plain": "true", "patterns": "boom", "out.log": "x",
		"bin/on-path": "#!/bin/sh", "bin/terraform": "#!/bin/sh", "ci/lib": "true", "ci/more.py": "pass",
		"ci/outer.sh": `. "$(dirname "$0")/lib"` + "\r\npython3 ci/more.py patterns; ci/outer.sh",
	} {
		path := filepath.Join(dir, name)
		mode := os.FileMode(0o600)
		if strings.HasPrefix(text, "#!") {
			mode = 0o700
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", dir)
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	for command, want := range map[string]string{
		"terraform plan":                           "",
		"./check.sh":                               "check.sh*",
		"cd . && " + dir + "/check.sh|cat":         "check.sh*",
		"sh -e plain":                              "plain*",
		`"my dir/check.sh"`:                        "my dir/check.sh*",
		`bash -c 'terraform plan; ~/check.sh'`:     "check.sh*",
		`"$HOME"/check.sh`:                         "check.sh*",
		"terraform plan -var-file=patterns":        "patterns",
		"grep -f patterns <plain >> out.log 2>&1":  "patterns plain",
		"on-path missing.sh /dev/null ci >out.log": "bin/on-path*",
		"ci/outer.sh":                              "ci/outer.sh* ci/lib* ci/more.py*",
	} {
		var got []string
		for _, file := range Named(command, dir) {
			name := strings.TrimPrefix(file.Path, dir+"/")
			if file.Program {
				name += "*"
			}
			got = append(got, name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}

	command := "make && " + dir + "/check.sh"
	before := Digest(command)
	if err := os.WriteFile(filepath.Join(dir, "check.sh"), []byte("exit"), 0o600); err != nil {
		t.Fatal(err)
	}
	if Digest(command) == before || Digest("make build") != "" {
		t.Errorf("got digests %q, %q and %q", before, Digest(command), Digest("make build"))
	}
}
