package versions

import (
	"os"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
)

func TestMain(m *testing.M) {
	launch.Main()
	os.Exit(m.Run())
}

func TestVersionIn(t *testing.T) {
	for _, c := range []struct {
		name, text string
		tofu       bool
		word       string
		line       int
	}{
		{terraformVersionFile, "1.9.0\n", false, "1.9.0", 1},
		{terraformVersionFile, "# pinned\r\n\r\n 1.9.0 # for now\r\n", false, "1.9.0", 3},
		{terraformVersionFile, "", false, "", 0},
		{terraformVersionFile, "1.9.0\n", true, "", 0},
		{tofuVersionFile, "1.9.0\n", true, "1.9.0", 1},
		{tofuVersionFile, "1.9.0\n", false, "", 0},
		{toolVersionsFile, "terraform-docs 0.19.0\nterraform 1.9.0 1.8.0\n", false, "1.9.0", 2},
		{toolVersionsFile, "terraform 1.9.0\nopentofu 1.8.0\n", true, "1.8.0", 2},
		{toolVersionsFile, "# terraform 1.9.0\nterraform\n", false, "", 0},
	} {
		if word, line := VersionIn(c.name, c.text, c.tofu); word != c.word || line != c.line {
			t.Errorf("%s with %q gives %q on line %d, want %q on line %d", c.name, c.text, word, line, c.word, c.line)
		}
	}
}

func TestABranchStaysOneWordOfTheFetchCommand(t *testing.T) {
	want := `git fetch --unshallow origin a\;b:refs/remotes/origin/a\;b`
	if got := fetchCommand("a;b", true); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
