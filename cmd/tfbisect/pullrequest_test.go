package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// providerReleases are those that a generated pull request may have on either side.
var providerReleases = strings.Fields("1.0.0 1.1.0 1.2.0 1.4.0 1.5.0 1.6.0 1.7.0 1.8.0 1.9.0 2.0.0 2.1.0 2.2.0 2.3.0 3.0.0")

// A generated module has the tags v1.0.0 to v1.5.0.
const moduleTags = 6

// A pullRequest is a made-up branch. Releases are indexes into providerReleases, and tags are minor versions.
type pullRequest struct {
	Old, New       int
	OldTag, NewTag int
	// ProviderWay is how the provider's version is written: exact, or in the lock file under a range.
	ProviderWay string
	// ModuleWay is how the branch names the module: by a tag, by a commit, or by a fork's tag.
	ModuleWay string
	Calls     int
	Nested    bool

	// From these tags on, the module renames its resource, gives it another note, calls its variable by
	// another name, and needs the release Needed. One past the last tag is never.
	Renames, Rewords, Breaks, Needs int
	Needed                          int
	// Adapted is set if the branch gives the variable the name that its tag has.
	Adapted bool

	// The root module has a data source that misbehaves from one release until another.
	Fault                 string
	FaultFrom, FaultUntil int
	Token, Drift          bool

	// These are the branch's own edits. UsesNewType adds a resource that releases before 1.2.0 lack.
	Adds, Removes, Edits, UsesNewType, Mistypes bool
}

func generatePullRequest(seed uint64) pullRequest {
	random := rand.New(rand.NewPCG(seed, 21))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	sometimes := func(n int) int {
		if oneIn(n) {
			return 1 + random.IntN(moduleTags-1)
		}
		return moduleTags
	}
	last := len(providerReleases) - 1
	p := pullRequest{
		Old: random.IntN(last), OldTag: random.IntN(3), Calls: 1 + random.IntN(2), Nested: oneIn(3),
		ProviderWay: oneOf("exact", "locked"), ModuleWay: oneOf("tag", "tag", "tag", "commit", "fork"),
		Renames: sometimes(5), Rewords: sometimes(5), Breaks: sometimes(3), Needs: sometimes(3), Adapted: !oneIn(3),
		Fault: oneOf("none", "none", "none", "panic", "error"), Token: oneIn(2), Drift: oneIn(3),
		Adds: oneIn(4), Removes: oneIn(6), Edits: oneIn(4), UsesNewType: oneIn(5), Mistypes: oneIn(20),
	}
	p.New = min(last, p.Old+random.IntN(6))
	p.NewTag = p.OldTag + random.IntN(4)
	if p.New == p.Old && p.NewTag == p.OldTag {
		p.New++
	}
	p.Needed = min(last, p.Old+random.IntN(p.New-p.Old+2))
	if p.Needs <= p.OldTag {
		p.Needed = p.Old
	}
	p.FaultFrom = min(last, p.Old+random.IntN(5))
	p.FaultUntil = min(last, p.FaultFrom+1+random.IntN(4))
	return p
}

func (p pullRequest) variable(tag int) string {
	if tag >= p.Breaks {
		return "shape"
	}
	return "size"
}

// isAdapted reports whether the old versions cannot run the branch's code.
func (p pullRequest) isAdapted() bool {
	return p.Adapted && p.variable(p.OldTag) != p.variable(p.NewTag) || p.UsesNewType && providerReleases[p.Old] < "1.2.0"
}

// asksFor reports whether a line of a plainPlan is one of the branch's own edits.
func (p pullRequest) asksFor(change string) bool {
	own := []string{
		"create sample_queue.added", "delete sample_queue.spare", "create sample_manifest.new",
		`update terraform_data.own input="edited"`,
	}
	return slices.Contains(own, change)
}

// publishModule writes the module's history into a new repository, and returns the commit of each tag.
func (p pullRequest) publishModule(l *lab, name string) (commits []string) {
	repo := testbed.NewGit(filepath.Join(l.home, name))
	for tag := range moduleTags {
		required := ">= 1.0.0"
		resource := "first"
		note := "one"
		if tag >= p.Needs {
			required = ">= " + providerReleases[p.Needed]
		}
		if tag >= p.Renames {
			resource = "second"
		}
		if tag >= p.Rewords {
			note = "two"
		}
		text := pinned(required) + fmt.Sprintf("variable %q {}\nvariable \"suffix\" {}\n", p.variable(tag)) +
			fmt.Sprintf("resource \"sample_queue\" %q { name = \"q\" }\n", resource) +
			fmt.Sprintf("resource \"terraform_data\" \"note\" { input = \"%s${var.suffix}\" } # %d\n", note, tag)
		commits = append(commits, repo.Commit("Release", files{"main.tf": text}))
		repo.Run("tag", fmt.Sprintf("v1.%d.0", tag))
	}
	l.must(repo.Err)
	return commits
}

// A stage is a moment in a pull request's history.
type stage int

const (
	whenApplied stage = iota
	atBase
	onBranch
)

// files returns the configuration at a stage, with a release of the provider and a source of the module.
func (p pullRequest) files(at stage, release, source string) files {
	config := files{".gitignore": "terraform.tfstate\n", "main.tf": pinned(release)}
	if p.ProviderWay == "locked" {
		config["main.tf"] = pinned(">= 1.0.0")
		config[lockFile] = fmt.Sprintf("provider \"registry.terraform.io/hashicorp/sample\" {\n  version = %q\n}\n", release)
	}
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			config["main.tf"] += fmt.Sprintf(format, args...) + "\n"
		}
	}
	branch := at == onBranch
	input := "original"
	if branch && p.Edits {
		input = "edited"
	}
	add(true, `resource "terraform_data" "own" { input = %q }`, input)
	add(p.Token, `resource "sample_token" "a" { name = "a" }`)
	add(!branch || !p.Removes, `resource "sample_queue" "spare" { name = "spare" }`)
	add(branch && p.Adds, `resource "sample_queue" "added" { name = "added" }`)
	add(branch && p.UsesNewType, `resource "sample_manifest" "new" { body = "kind" }`)
	add(branch && p.Mistypes, `output "o" { value = var.missing }`)
	add(at != whenApplied, "%s", faulty("f", p.Fault, "boom", providerReleases[p.FaultFrom], providerReleases[p.FaultUntil]))

	variable := p.variable(p.OldTag)
	if branch && p.Adapted {
		variable = p.variable(p.NewTag)
	}
	suffix := ""
	if p.Drift && at != whenApplied {
		suffix = " and later"
	}
	file := "calls.tf"
	if p.Nested {
		file = "net/calls.tf"
		add(true, `module "net" { source = "./net" }`)
	}
	for n := range p.Calls {
		config[file] += fmt.Sprintf("module \"m%d\" {\n  source = %q\n  %s = 1\n  suffix = %q\n}\n", n, source, variable, suffix)
	}
	return config
}
