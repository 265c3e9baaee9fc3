package session

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/workspace"
)

// Released versions hashed their flags as they were typed, and saved.Asked is that frozen form.
// If a request comes out otherwise, users' saved runs refuse to resume.
func TestARequestHasTheFingerprintOfItsFlags(t *testing.T) {
	vars := []workspace.Var{{Assignment: "a=b"}, {File: "f"}}
	like, _ := symptom.NewLike("\x1b[31mError:\x1b[0m no\r\n", "paste.txt")
	match, _ := symptom.NewMatch("^a")
	for name, c := range map[string]struct {
		request spec.Request
		builds  Builds
		want    saved.Asked
	}{
		"nothing": {},
		"what changes no verdict": {
			spec.Request{All: true, Jobs: 3, Timeout: time.Minute, Commits: spec.Commits{Repo: "r", Build: "b"}},
			Builds{Trusted: []string{"a/b"}}, saved.Asked{},
		},
		"versions, as they were written": {
			request: spec.Request{
				Start: spec.Start{Version: version.Must(version.NewVersion("v1.6"))},
				Bounds: subject.Bounds{
					Good: version.Must(version.NewVersion("1")), Prerelease: true,
					Versions: version.MustConstraints(version.NewConstraint(">=1.0,  < 3")),
				},
			},
			want: saved.Asked{Bad: "v1.6", Good: "1", Versions: ">=1.0,  < 3", Prerelease: true},
		},
		"--bad latest":      {request: spec.Request{Start: spec.Start{Newest: true}}, want: saved.Asked{Bad: "latest"}},
		"--provider":        {request: spec.Request{Subject: spec.Subject{Provider: "p"}}, want: saved.Asked{Provider: "p"}},
		"--module":          {request: spec.Request{Subject: spec.Subject{Module: "m"}}, want: saved.Asked{Module: "m"}},
		"--core":            {request: spec.Request{Subject: spec.Subject{CLI: true}}, want: saved.Asked{Core: true}},
		"--match":           {request: spec.Request{Rule: match, Repeat: 3}, want: saved.Asked{Match: "^a", Repeat: 3}},
		"--like":            {request: spec.Request{Rule: like}, want: saved.Asked{Like: "\x1b[31mError:\x1b[0m no\r\n"}},
		"--fail-on change":  {request: spec.Request{Rule: symptom.AnyChange{}}, want: saved.Asked{FailOn: "change"}},
		"--fail-on replace": {request: spec.Request{Rule: symptom.Replacement{}}, want: saved.Asked{FailOn: "replace"}},
		"--fail-on timeout": {
			request: spec.Request{Rule: symptom.Hang{}, Timeout: time.Minute},
			want:    saved.Asked{FailOn: "timeout", Timeout: time.Minute},
		},
		"--script": {request: spec.Request{Action: spec.Action{Script: "s"}}, want: saved.Asked{Script: "s"}},
		"a real apply": {
			request: spec.Request{Action: spec.Action{Name: tfcmd.Apply, AllowWrites: true, AllowReplace: true, Reset: "r"}},
			want:    saved.Asked{Apply: true, AllowWrites: true, AllowReplace: true, Reset: "r"},
		},
		"a fenced destroy": {
			request: spec.Request{Action: spec.Action{
				Name: tfcmd.Destroy, NoRefresh: true, Targets: []string{"a.b"}, AllowReads: []string{"p"},
			}},
			want: saved.Asked{Destroy: true, NoRefresh: true, Targets: []string{"a.b"}, AllowReads: []string{"p"}},
		},
		"a typed command": {
			request: spec.Request{Action: spec.Action{Line: []string{"apply", "-var", "a=b"}}},
			want:    saved.Asked{Typed: []string{"apply", "-var", "a=b"}},
		},
		"values and builds": {
			spec.Request{Values: spec.Values{Vars: vars, State: "st", Workspace: "w", BackendConfig: []string{"b"}}},
			Builds{Mirror: "m", ReleasesURL: "u", ReleasesKey: "k", Terraform: "tf"},
			saved.Asked{
				Vars: vars, State: "st", Workspace: "w", BackendConfig: []string{"b"},
				Mirror: "m", ReleasesURL: "u", ReleasesKey: "k", Terraform: "tf",
			},
		},
	} {
		// Diff tells a nil list from an empty one, as the hash does.
		if diff := cmp.Diff(c.want, askedOf(c.request, c.builds)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
