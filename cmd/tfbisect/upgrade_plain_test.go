package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

var pullRequests = flag.Uint64("pull-requests", 6, "how many generated pull requests to hold against plain Terraform")

// TestUpgradeAgreesWithPlainTerraform judges generated pull requests twice: by tfbisect, and by init and plan.
func TestUpgradeAgreesWithPlainTerraform(t *testing.T) {
	for seed := range *pullRequests {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { judgeBothWays(newLab(t, nil), generatePullRequest(seed)) })
	}
}

// TestUpgradesThatAreEasyToMisjudge does the same for pull requests that are made by hand.
func TestUpgradesThatAreEasyToMisjudge(t *testing.T) {
	at := func(release string) int { return slices.Index(providerReleases, release) }
	for name, change := range map[string]func(*pullRequest){
		"a module needs the provider":    func(p *pullRequest) { p.Needs, p.Needed, p.Token = 1, p.New, true },
		"adapted code hides a rename":    func(p *pullRequest) { p.Breaks, p.Adapted, p.Renames = 1, true, 2 },
		"adapted code beside drift":      func(p *pullRequest) { p.Breaks, p.Adapted, p.Drift, p.Adds = 1, true, true, true },
		"another value for drift":        func(p *pullRequest) { p.Rewords, p.Drift = 1, true },
		"a lock file left behind":        func(p *pullRequest) { p.Needs, p.Needed, p.New, p.ProviderWay = 1, p.New, p.Old, "locked" },
		"a fork":                         func(p *pullRequest) { p.Renames, p.ModuleWay = 1, "fork" },
		"the branch's own failure":       func(p *pullRequest) { p.Mistypes = true },
		"own changes in a clean upgrade": func(p *pullRequest) { p.Adds, p.Removes, p.Edits = true, true, true },
	} {
		p := pullRequest{
			Old: at("1.9.0"), New: at("2.1.0"), NewTag: 2, Calls: 1, Fault: "none",
			Renames: moduleTags, Rewords: moduleTags, Breaks: moduleTags, Needs: moduleTags,
		}
		change(&p)
		t.Run(name, func(t *testing.T) { judgeBothWays(newLab(t, nil), p) })
	}
}

func judgeBothWays(l *lab, p pullRequest) {
	commits := p.publishModule(l, "module")
	source := func(repository, ref string) string {
		return "git::file://" + filepath.Join(l.home, repository) + "?ref=" + ref
	}
	oldSource := source("module", fmt.Sprintf("v1.%d.0", p.OldTag))
	newSource := source("module", fmt.Sprintf("v1.%d.0", p.NewTag))
	switch p.ModuleWay {
	case "commit":
		newSource = source("module", commits[p.NewTag])
	case "fork":
		p.publishModule(l, "fork")
		newSource = source("fork", fmt.Sprintf("v1.%d.0", p.NewTag))
	}
	state := l.plainApply(p.files(whenApplied, providerReleases[p.Old], oldSource))
	baseFiles := p.files(atBase, providerReleases[p.Old], oldSource)
	branchFiles := p.files(onBranch, providerReleases[p.New], newSource)
	repo := l.commit(baseFiles)
	repo.Run("checkout", "-qb", "upgrade")
	repo.Commit("Upgrade", branchFiles)
	l.must(repo.Err)
	l.write(files{"terraform.tfstate": state})

	base := l.plainPlan(baseFiles, state)
	seen, allowed := expectedOf(p, base, l.plainPlan(branchFiles, state))
	run := l.start(slices.Concat([]string{"upgrade", l.dir, "--format", "json"}, l.source)...)
	_ = run.cmd.Wait()
	code := run.cmd.ProcessState.ExitCode()
	var u report.Upgrade
	_ = json.Unmarshal([]byte(run.stdout.String()), &u) // there is none after a refusal
	l.Logf("plain Terraform shows %s; exit %d in %d plans; verified %t", seen, code, u.Plans, u.Verified)
	if !slices.Contains(allowed, code) {
		l.Fatalf("want one of %v for %+v\n%s\n%s", allowed, p, run.stderr.String(), run.stdout.String())
	}
	if !u.Verified || code == 0 {
		return
	}
	release := providerReleases[p.New]
	recommended := newSource
	for _, d := range u.Upgrades {
		switch {
		case report.KindOf(d.Subject) == report.Provider:
			release = *d.Recommended
		case d.Tag != "":
			recommended = source("module", d.Tag)
		case *d.Recommended == d.From:
			recommended = oldSource
		}
	}
	if _, allowed := expectedOf(p, base, l.plainPlan(p.files(onBranch, release, recommended), state)); allowed[0] != 0 {
		l.Fatalf("the recommended %s and %s show something new, for %+v\n%s", release, recommended, p, run.stdout.String())
	}
}

// expectedOf says what two plain plans show, and which exit codes are right for that.
func expectedOf(p pullRequest, base, branch plainPlan) (seen string, allowed []int) {
	added := slices.DeleteFunc(slices.Clone(branch.changes), func(c string) bool { return slices.Contains(base.changes, c) })
	unasked := slices.DeleteFunc(slices.Clone(added), p.asksFor)
	ownFailure := p.Mistypes || p.UsesNewType && providerReleases[p.New] < "1.2.0"
	switch {
	case branch.failed && (base.failed || ownFailure):
		return "a failure that is not the upgrade's alone", []int{1, 2}
	case branch.refused:
		return "that init fails", []int{1, 2}
	case branch.failed:
		return "a new failure", []int{2}
	case base.failed && len(branch.changes) > 0:
		return "changes after a base that fails", []int{0, 1, 2}
	case len(unasked) > 0:
		return "a new change", []int{2}
	case p.Edits && p.isAdapted():
		return "an own update in adapted code", []int{0, 2}
	case len(added) > 0:
		return "only own changes", []int{0}
	}
	return "nothing new", []int{0}
}

// A plainPlan is what Terraform's own init and plan show. It has a line for each action but an update, and
// one for each value that changes. So an update in the place of a replacement is nothing new.
type plainPlan struct {
	// failed is set if either command does, and refused if that is init.
	failed, refused bool
	changes         []string
}

// copyFor returns a new directory that holds a configuration, and a function that runs Terraform there.
func (l *lab) copyFor(config files) (dir string, run func(args ...string) ([]byte, error)) {
	other := *l
	other.dir = l.TempDir()
	other.write(config)
	return other.dir, func(args ...string) ([]byte, error) {
		cmd := exec.CommandContext(l.Context(), terraform, args...)
		cmd.Dir = other.dir
		cmd.Env = append(slices.Clone(l.env), "CHECKPOINT_DISABLE=1")
		return cmd.Output()
	}
}

func (l *lab) plainApply(config files) (state string) {
	dir, run := l.copyFor(config)
	_, err := run("init", "-plugin-dir="+mirror)
	l.must(err)
	_, err = run("apply", "-auto-approve")
	l.must(err)
	return read(l.T, filepath.Join(dir, "terraform.tfstate"))
}

func (l *lab) plainPlan(config files, state string) (plan plainPlan) {
	dir, run := l.copyFor(config)
	l.must(os.WriteFile(filepath.Join(dir, "terraform.tfstate"), []byte(state), 0o600))
	for _, args := range [][]string{{"init", "-plugin-dir=" + mirror}, {"plan", "-out=saved"}} {
		if _, err := run(args...); err != nil {
			return plainPlan{failed: true, refused: args[0] == "init"}
		}
	}
	shown, err := run("show", "-json", "saved")
	l.must(err)
	var parsed tfjson.Plan
	l.must(json.Unmarshal(shown, &parsed))
	for _, r := range parsed.ResourceChanges {
		plan.changes = append(plan.changes, linesOf(r)...)
	}
	return plan
}

func linesOf(r *tfjson.ResourceChange) (lines []string) {
	actions := r.Change.Actions
	if !actions.NoOp() && !actions.Read() && !actions.Update() {
		lines = append(lines, strings.Trim(fmt.Sprint(actions), "[]")+" "+r.Address)
	}
	if !actions.Update() && !actions.Replace() {
		return lines
	}
	before, _ := r.Change.Before.(map[string]any)
	after, _ := r.Change.After.(map[string]any)
	for name, value := range after {
		if !reflect.DeepEqual(before[name], value) {
			lines = append(lines, fmt.Sprintf("update %s %s=%#v", r.Address, name, value))
		}
	}
	return lines
}
