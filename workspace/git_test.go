package workspace

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func git(t *testing.T, dir, args string) string {
	t.Helper()
	testbed.NeedGit(t)
	const settings = "-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false "
	cmd := exec.CommandContext(t.Context(), "git", strings.Fields(settings+args)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestGitGivesTheUsersCommit(t *testing.T) {
	for name, steps := range map[string][]string{
		"plain":            {"init -qb main"},
		"SHA-256":          {"init -qb main --object-format=sha256"},
		"packed, detached": {"init -qb main", "pack-refs --all", "checkout -q --detach"},
		"linked work tree": {"init -qb main", "worktree add -q -b topic ../linked"},
	} {
		t.Run(name, func(t *testing.T) {
			top := directory(t, files{
				"repo/infra/main.tf": `locals {
					  program = ["sh", "version.sh"]
					  named   = ["../.git/config", "../.git"]
					}`,
				"repo/infra/version.sh": "git rev-parse HEAD",
			})
			repo := filepath.Join(top, "repo")
			commit := []string{"add .", "commit -qm a", "tag v1", "remote add origin https://me:s3cret@example.invalid/a"}
			for _, args := range slices.Concat(steps[:1], commit, steps[1:]) {
				git(t, repo, args)
			}
			dir := filepath.Join(repo, "infra")
			if linked := filepath.Join(top, "linked/infra"); disk.Exists(linked) {
				dir = linked
			}
			before := contents(t, top)
			s := snapshot(t, Options{Dir: dir}, Tools{})
			b := open(t, s)
			for _, args := range []string{"HEAD", "--short HEAD", "--abbrev-ref HEAD", "v1", "--show-prefix"} {
				same(t, args, git(t, b.Dir, "rev-parse "+args), git(t, dir, "rev-parse "+args))
			}
			same(t, "notes", s.Notes, []string{gitNote})
			for name, text := range contents(t, b.Root) {
				if strings.Contains(text, "s3cret") || strings.Contains(text, top) {
					t.Errorf("%s has a credential or leads to the user's repository: %s", name, text)
				}
			}
			for _, args := range []string{"symbolic-ref HEAD refs/heads/other", "add .", "commit -qm b", "config a.b c"} {
				git(t, b.Dir, args)
			}
			same(t, "the user's repository", contents(t, top), before)
			git(t, dir, "commit -q --allow-empty -m c")
			same(t, "digest after a commit", snapshot(t, Options{Dir: dir}, Tools{}).Digest, s.Digest)
		})
	}
}

func TestGitDirectoryOnlyWhereItMayBeRead(t *testing.T) {
	for config, want := range map[string]struct{ Folder, Note bool }{
		`locals { tags = { git = "yes" } }`:     {false, false},
		`locals { program = ["make"] }`:         {true, false},
		`locals { program = ["./version.sh"] }`: {true, true},
		`locals { a = file(".git/HEAD") }`:      {true, true},
		`data "git_commit" "a" {}`:              {true, true},
	} {
		dir := directory(t, files{"main.tf": config, "version.sh": "v=$(git describe)", ".git/HEAD": "ref: refs/heads/main"})
		s := snapshot(t, Options{Dir: dir}, Tools{})
		same(t, config+": directory", disk.Exists(filepath.Join(open(t, s).Dir, ".git/HEAD")), want.Folder)
		same(t, config+": note", slices.Contains(s.Notes, gitNote), want.Note)
	}
}
