package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// History makes dir a git repository of the sample provider, with the tags
// v1.2.0, v1.3.0, v1.7.0 and v1.8.0, and returns the commits that introduce and
// fix the demo's crash. The first is inside a merge, and the commit after the
// second does not build. Other commits change only documentation.
//
// A build takes its release from its source only if its file name has no version.
func History(dir string) (introducedHash, fixedHash string, err error) {
	_, files, err := providerSource()
	if err != nil {
		return "", "", err
	}
	g := NewGit(dir)
	release := func(v string) map[string]string {
		return map[string]string{"release.go": fmt.Sprintf("package main\n\nconst release = %q\n", v)}
	}
	subnet := func(value string) map[string]string {
		return map[string]string{"subnet.go": "package main\n\nconst defaultSubnet = " + value + "\n"}
	}
	docs := func(subject string) { g.Commit(subject, map[string]string{"docs/index.md": subject + "\n"}) }
	files["release.go"] = release("1.2.0")["release.go"]
	g.Commit("Add the provider", files)
	g.Run("tag", "v1.2.0")

	g.Run("switch", "--create", "network")
	introducedHash = g.Commit("Read the cluster's network", release("1.3.0"))
	g.Commit("Name the default subnet", subnet(`"main"`))
	g.Run("switch", "main")
	docs("Describe clusters")
	g.Run("merge", "--no-ff", "--message", "Merge branch 'network'", "network")
	docs("Describe networks")
	g.Run("tag", "--annotate", "--message", "1.3.0", "v1.3.0")

	g.Commit("Prepare 1.7.0", release("1.7.0"))
	g.Run("tag", "v1.7.0")
	docs("Describe zones")
	fixedHash = g.Commit("Allow a cluster without a network", release("1.8.0"))
	g.Commit("Rename the default subnet", subnet("primary"))
	g.Commit("Fix the build", subnet(`"primary"`))
	docs("Describe subnets")
	g.Run("tag", "v1.8.0")
	return introducedHash, fixedHash, g.Err
}

// A Git writes a repository's history, whatever the user's git configuration
// says. After the first failure, which Err keeps, it does nothing.
type Git struct {
	Dir string
	Err error
}

// NewGit starts a repository in dir, on the branch main.
func NewGit(dir string) *Git {
	if short() {
		return &Git{Dir: dir, Err: errShort}
	}
	g := &Git{Dir: dir, Err: os.MkdirAll(dir, 0o755)}
	g.Run("init", "--initial-branch=main")
	return g
}

// Run runs git and returns what it printed.
func (g *Git) Run(args ...string) string {
	if g.Err != nil {
		return ""
	}
	author := []string{"-c", "user.name=Sample", "-c", "user.email=sample@example.com"}
	cmd := exec.Command("git", append(author, args...)...)
	cmd.Dir = g.Dir
	cmd.Env = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	for _, entry := range environ {
		if !strings.HasPrefix(entry, "GIT_") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		g.Err = fmt.Errorf("git %s (these tests need git 2.28 or later on PATH): %w\n%s",
			strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes the files, commits them and returns the hash.
func (g *Git) Commit(subject string, files map[string]string) string {
	for name, text := range files {
		path := filepath.Join(g.Dir, name)
		if g.Err == nil {
			g.Err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if g.Err == nil {
			g.Err = os.WriteFile(path, []byte(text), 0o644)
		}
	}
	g.Run("add", "--all")
	g.Run("commit", "--allow-empty", "--message", subject)
	return g.Run("rev-parse", "HEAD")
}
