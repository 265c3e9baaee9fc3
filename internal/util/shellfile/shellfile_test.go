//go:build unix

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
		"ci/here.sh":  `here="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"; source "$here/lib"`,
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
		"cd " + dir + "/ci && sh lib":              "ci/lib*",
		"cd ci; cd ../'my dir'; ./check.sh":        "check.sh* my dir/check.sh*",
		`D=$HOME/ci; sh "$D/lib"`:                  "ci/lib*",
		`${UNSET_DIR:-ci}/more.py`:                 "ci/more.py*",
		`for f in ci/*.py; do python3 "$f"; done`:  "ci/more.py*",
		"ci/here.sh":                               "ci/here.sh* ci/lib*",
		"X=1 env on-path":                          "bin/on-path*",
		`[ -f .env ] && . ./.env; sh -c "echo $HOME"; retry() { "$@"; }`: "",
		"$(find_tool)/check.sh":                   "?$(find_tool)/check.sh",
		"cd $(mktemp -d) && ./other.sh":           "?./other.sh",
		`read f; sh "$f"`:                         `?"$f"`,
		"ci/$TFBISECT_VERSION.sh":                 "?ci/$TFBISECT_VERSION.sh",
		"if a; then D=ci; else D=bin; fi; $D/lib": "?$D/lib",
		"ci/outer.sh":                             "ci/outer.sh* ci/lib* ci/more.py*",
	} {
		var got []string
		files, unfound := Find(command, dir)
		for _, file := range files {
			name := strings.TrimPrefix(file.Path, dir+"/")
			if file.Program {
				name += "*"
			}
			got = append(got, name)
		}
		for _, program := range unfound {
			got = append(got, "?"+program)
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
