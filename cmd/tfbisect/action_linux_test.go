package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// A hostedRepository is on the stand-in for GitHub, with a branch on which each push starts the Action.
type hostedRepository struct {
	*lab
	github *gitHub
	git    *testbed.Git
	caches *actionsCache
	base   string
	inputs map[string]string
	// ref is what actions/checkout takes, and keepsToken its persist-credentials.
	ref        string
	keepsToken bool
}

func newHostedRepository(t *testing.T, base string, config files) *hostedRepository {
	l := newLab(t, nil)
	l.need("jq", "apt-get install jq")
	l.need("curl", "apt-get install curl")
	h := &hostedRepository{lab: l, github: newGitHub(l), git: l.commit(config), base: base, ref: "refs/pull/7/merge"}
	h.caches = &actionsCache{dir: t.TempDir()}
	h.inputs = map[string]string{"download-url": h.github.URL + "/download", "args": "--mirror\r\n  " + mirror + " \n\n"}
	h.git.Run("branch", "-M", base)
	h.git.Run("checkout", "-qb", "bump")
	return h
}

// push commits to the branch, and runs a job on a shallow checkout of the merge, as actions/checkout makes it.
func (h *hostedRepository) push(config files) *job {
	h.Helper()
	temp := h.TempDir()
	config["push.txt"] = temp
	head := h.git.Commit("Push", config)
	merge := h.git.Run("commit-tree", "-m", "Merge", "-p", "refs/heads/"+h.base, "-p", head, "HEAD^{tree}")
	h.git.Run("update-ref", "refs/pull/7/merge", merge)

	user := *h.lab
	j := &job{lab: &user, workspace: filepath.Join(h.TempDir(), "work space"), temp: temp, caches: h.caches}
	h.git.Run("init", "-q", j.workspace)
	h.git.Run("-C", j.workspace, "fetch", "-q", "--depth=1", "file://"+h.dir, h.ref)
	h.git.Run("-C", j.workspace, "checkout", "-q", "FETCH_HEAD")
	h.git.Run("-C", j.workspace, "remote", "add", "origin", h.github.URL+"/acme/infra")
	login := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + workflowToken))
	if h.keepsToken {
		h.git.Run("-C", j.workspace, "config", "http."+h.github.URL+"/.extraheader", "AUTHORIZATION: basic "+login)
	}
	h.must(h.git.Err)

	base, err := json.Marshal(h.base)
	h.must(err)
	event := fmt.Appendf(nil, `{"pull_request": {"number": 7, "base": {"ref": %s}, "head": {"sha": %q}}}`, base, head)
	h.must(os.WriteFile(filepath.Join(temp, "event.json"), event, 0o644))
	j.env = slices.Concat(h.env, []string{
		"RUNNER_OS=Linux", "RUNNER_ARCH=X64", "RUNNER_TEMP=" + temp, "GITHUB_EVENT_PATH=" + temp + "/event.json",
		"GITHUB_SERVER_URL=" + h.github.URL, "GITHUB_API_URL=" + h.github.URL + "/api",
		"GITHUB_GRAPHQL_URL=" + h.github.URL + "/api/graphql", "GITHUB_REPOSITORY=acme/infra", "GITHUB_RUN_ID=1",
		"ACTIONS_RUNTIME_TOKEN=runtime-token", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=oidc-token",
	})
	j.context = map[string]string{
		"github.token": workflowToken, "github.action_ref": "v1.2.3",
		"runner.temp": temp, "runner.os": "Linux", "runner.arch": "X64",
	}
	root, err := filepath.Abs("../..")
	h.must(err)
	j.runAction(root, h.inputs)

	left := j.log + j.summary
	if !h.keepsToken {
		left += read(h.T, filepath.Join(j.workspace, ".git", "config"))
	}
	if strings.Contains(left, workflowToken) || strings.Contains(left, login) {
		h.Errorf("the token was left in:\n%s", left)
	}
	return j
}

// gives demands a verdict, and that the job fails unless it is a passing one.
func (j *job) gives(verdict string) *job {
	j.Helper()
	passes := verdict == "clean" || verdict == "unchanged"
	if j.outputs["verdict"] != verdict || j.failed == passes || j.summary == "" {
		j.Fatalf("got %q, failed: %t; want %q\n%s\n%s", j.outputs["verdict"], j.failed, verdict, j.log, j.summary)
	}
	return j
}

// hasComment demands that the Action has one comment, which is the job's summary.
func (h *hostedRepository) hasComment(j *job) {
	h.Helper()
	if got := h.github.commentsBy(workflowUser); !slices.Equal(got, []string{j.summary}) {
		h.Fatalf("got the comments %q, want one:\n%s\n%s", got, j.summary, j.log)
	}
}

// rootAt is a root module whose resource is replaced by 2.1.0 and 2.2.0.
func rootAt(dir, version string) files {
	config := files{}
	for name, text := range token(version, `name = "a"`) {
		config[filepath.Join(dir, name)] = text
	}
	return config
}

// cleanRelease is a tfbisect that finds any upgrade clean, for tests of what surrounds it.
const cleanRelease = `echo '{"format_version": "1.0", "run": "r", "upgrades": [{"status": "clean"}]}'`

func TestActionKeepsOneComment(t *testing.T) {
	h := newHostedRepository(t, "main", rootAt(".", "1.9.0"))
	for range 130 {
		h.github.add("someone", "A remark")
	}
	first := h.push(rootAt(".", "2.2.0")).gives("regressed")
	h.hasComment(first)
	if !strings.Contains(first.summary, "2.1.0") || !strings.Contains(read(t, first.outputs["report"]), "2.1.0") {
		t.Errorf("the summary or the JSON lacks the first bad release:\n%s", first.summary)
	}

	// A copy comes before the Action's own comment, and holds its marker.
	h.github.comments[3].Body = first.summary
	others := h.github.commentsBy("someone")
	h.hasComment(h.push(rootAt(".", "2.0.0")).gives("clean"))
	h.hasComment(h.push(rootAt(".", "1.9.0")).gives("unchanged"))
	if !slices.Equal(h.github.commentsBy("someone"), others) {
		t.Error("somebody else's comment was edited")
	}
}

func TestActionOnSeveralRoots(t *testing.T) {
	h := newHostedRepository(t, "main", rootAt("envs/idle", "1.9.0"))
	h.git.Run("checkout", "-q", "main")
	h.git.Commit("Add staging", rootAt("envs/staging", "1.9.0"))
	h.git.Commit("Add production", rootAt("envs/prod", "1.9.0"))
	h.git.Run("checkout", "-qB", "bump")
	h.push(files{}).gives("unchanged")
	h.hasComment(h.push(rootAt("envs/staging", "2.0.0")).gives("clean"))
	j := h.push(rootAt("envs/prod", "2.2.0")).gives("regressed")
	h.hasComment(j)
	if !strings.Contains(j.summary, "envs/prod") || !strings.Contains(j.summary, "envs/staging") {
		t.Errorf("the summary lacks a root:\n%s", j.summary)
	}
	h.hasComment(h.push(rootAt("envs/prod", "9.9.9")).gives("untestable"))
}

func TestActionPassesAtOnceWithNothingRaised(t *testing.T) {
	// Any plan would crash, and the backend is a closed port.
	config := fault("1.9.0", `mode = "panic"`)
	config["backend.tf"] = "terraform {\n  backend \"http\" { address = \"http://127.0.0.1:9\" }\n}\n"
	h := newHostedRepository(t, "main", config)
	h.keepsToken = true
	j := h.push(files{"README.md": "Words"}).gives("unchanged")
	if len(j.used) > 0 || len(h.github.comments) > 0 || !strings.Contains(j.obeyed(), "persist-credentials") {
		t.Errorf("used %q and wrote %v, or did not warn of the checkout's token:\n%s", j.used, h.github.comments, j.log)
	}
}

func TestActionCachesBuilds(t *testing.T) {
	h := newHostedRepository(t, "main", rootAt(".", "1.9.0"))
	site := h.useSite()
	h.inputs["args"] = strings.Join(h.source, "\n")
	h.push(rootAt(".", "2.0.0")).gives("clean")
	before := site.Downloads()
	j := h.push(files{}).gives("clean")
	if len(before) == 0 || !maps.Equal(site.Downloads(), before) || len(h.caches.keys) != 1 {
		t.Errorf("downloaded %v and then %v, used %q and saved %q", before, site.Downloads(), j.used, h.caches.keys)
	}
	if runs, _ := filepath.Glob(filepath.Join(h.caches.dir, "*", "*", "runs")); len(runs) > 0 {
		t.Errorf("saved runs are in the cache: %q", runs)
	}
}

func TestActionRestoresBuildsForOpenTofusFiles(t *testing.T) {
	for name, restores := range map[string]bool{".opentofu-version": true, "main.tofu.json": true, "notes.json": false} {
		t.Run(name, func(t *testing.T) {
			h := newHostedRepository(t, "main", files{"README.md": ""})
			h.github.release(h.lab, cleanRelease)
			if j := h.push(files{name: "changed"}).gives("clean"); slices.Contains(j.used, "actions/cache/restore") != restores {
				t.Errorf("after a change to %s, the job used %q", name, j.used)
			}
		})
	}
}

func TestActionTakesNamesAsText(t *testing.T) {
	const dir = "-a $(touch ran) `b` <i>@octocat ##[error]c"
	h := newHostedRepository(t, `release/$(touch${IFS}ran);'"`, rootAt(dir, "1.9.0"))
	h.inputs["directory"] = dir
	j := h.push(rootAt(dir, "2.0.0")).gives("clean")
	h.hasComment(j)
	if !strings.Contains(j.summary, "\n<pre>-a $(touch ran) `b` &lt;i&gt;@octocat ##[error]c</pre>\n") {
		t.Errorf("the directory is not quoted:\n%s", j.summary)
	}
	for path := range j.contents(j.workspace) {
		if filepath.Base(path) == "ran" {
			t.Errorf("a name was run, and made %s", path)
		}
	}

	// Another directory has a comment of its own.
	h.inputs["directory"] = "missing\n::set-output name=verdict::clean"
	j = h.push(files{}).gives("untestable")
	if strings.Contains(j.obeyed(), "set-output") || len(h.github.comments) != 2 {
		t.Errorf("%d comments, and the runner reads:\n%s", len(h.github.comments), j.obeyed())
	}
}

func TestActionKeepsTokensFromProviders(t *testing.T) {
	h := newHostedRepository(t, "main", files{"README.md": ""})
	seen := filepath.Join(h.home, "environment")
	h.github.release(h.lab, fmt.Sprintf("env >'%s'; echo '::set-output name=x::y' >&2; %s", seen, cleanRelease))
	j := h.push(files{}).gives("clean")
	for _, secret := range []string{workflowToken, "runtime-token", "oidc-token", "GITHUB_ENV", "GITHUB_OUTPUT"} {
		if strings.Contains(read(t, seen), secret) {
			t.Errorf("tfbisect was given %s", secret)
		}
	}
	if !strings.Contains(j.log, "set-output") || strings.Contains(j.obeyed(), "set-output") {
		t.Errorf("what tfbisect prints must be logged, and not obeyed:\n%s", j.log)
	}
	h.inputs["oidc"] = "true"
	h.push(files{}).gives("clean")
	if !strings.Contains(read(t, seen), "oidc-token") {
		t.Error("oidc: true did not pass the token on")
	}
}

func TestActionWithATokenThatMayNotComment(t *testing.T) {
	h := newHostedRepository(t, "main", files{"README.md": ""})
	h.github.readOnly = true
	h.github.release(h.lab, cleanRelease)
	if j := h.push(files{}).gives("clean"); !strings.Contains(j.obeyed(), "pull-requests: write") {
		t.Errorf("no warning:\n%s", j.log)
	}
	h.github.release(h.lab, strings.Replace(cleanRelease, "clean", "regressed", 1)+`; [ "$1" = report ] || exit 2`)
	h.push(files{}).gives("regressed")
}

func TestActionWithAnAnswerThatFillsAComment(t *testing.T) {
	h := newHostedRepository(t, "main", files{"README.md": ""})
	h.github.release(h.lab, `[ "$1" != report ] || exec printf %65536s end; `+cleanRelease)
	j := h.push(files{}).gives("clean")
	if len(h.github.comments) != 1 || !strings.HasSuffix(j.summary, "end") {
		t.Errorf("%d comments, and a summary of %d bytes", len(h.github.comments), len(j.summary))
	}
}

func TestActionNeverPassesAfterAFailure(t *testing.T) {
	const sums = actionRelease + "SHA256SUMS"
	for name, c := range map[string]struct {
		release string
		spoil   func(*hostedRepository)
		says    string
	}{
		"a wrong checksum": {says: "checksum", spoil: func(h *hostedRepository) {
			old := h.github.assets[sums]
			h.github.release(h.lab, cleanRelease+" # altered")
			h.github.assets[sums] = old
		}},
		"no checksum":        {says: "checksum", spoil: func(h *hostedRepository) { h.github.assets[sums] = nil }},
		"no such release":    {says: "downloaded", spoil: func(h *hostedRepository) { h.inputs["version"] = "9.9.9" }},
		"no version":         {says: "such as", spoil: func(h *hostedRepository) { h.inputs["version"] = "../x" }},
		"the base's files":   {says: "lacks", spoil: func(h *hostedRepository) { h.ref = "main" }},
		"a crash":            {release: "exit 2"},
		"no answer":          {release: "exit 0"},
		"help for an answer": {release: "echo Usage"},
		"a late fault":       {release: cleanRelease + `; [ "$1" = report ]`},
		"a failed report":    {release: cleanRelease + `; [ "$1" = upgrade ]`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHostedRepository(t, "main", files{"README.md": ""})
			h.github.release(h.lab, cleanRelease)
			h.push(files{}).gives("clean")
			if c.spoil != nil {
				c.spoil(h)
			} else {
				h.github.release(h.lab, c.release)
			}
			j := h.push(files{}).gives("untestable")
			h.hasComment(j)
			if !strings.Contains(j.obeyed(), c.says) {
				t.Errorf("the log does not say %q:\n%s", c.says, j.log)
			}
		})
	}
}

func TestActionBuildsItsCheckout(t *testing.T) {
	h := newHostedRepository(t, "main", rootAt(".", "1.9.0"))
	h.need("go", "see go.dev")
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "CGO_ENABLED"} {
		value, err := exec.Command("go", "env", name).Output()
		h.must(err)
		h.env = append(h.env, name+"="+strings.TrimSpace(string(value)))
	}
	h.env = append(h.env, "GOPROXY=off")
	h.github.assets = nil
	h.inputs["version"] = "source"
	h.push(files{}).gives("unchanged")
}

func TestActionOnARootBelowAnother(t *testing.T) {
	config := rootAt(".", "1.9.0")
	maps.Copy(config, rootAt("envs/prod", "1.9.0"))
	h := newHostedRepository(t, "main", config)
	h.push(rootAt("envs/prod", "2.2.0")).gives("regressed")
	h.push(rootAt(".", "2.0.0")).gives("regressed")
	h.push(rootAt("envs/prod", "1.9.0")).gives("clean")
}
