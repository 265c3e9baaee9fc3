package redact_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/command/reduce/minimize"
	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/secret/redact"
	"github.com/tfbisect/tfbisect/workspace"
)

// A consumer takes a setting, and returns what it would put where others may see it.
type consumer func(t *testing.T, name, value string) string

// Each value has LEAK in it if it holds a credential, and KEEP if it does not.
func TestEveryConsumerAgrees(t *testing.T) {
	random := "LEAK" + strings.Repeat("aB3d", 8)
	consumers := map[string]consumer{
		"a report, from the environment": inReport, "a report, from the state": inReportFromState,
		"a recording's environment": inManifest, "a saved run": inLedger, "a reduced directory": inExample,
	}
	for _, setting := range [][2]string{
		{"note", "ghp_" + random},
		{"note", "https://hooks.slack.com/services/T0/B0/" + random},
		{"note", "https://acme.webhook.office.com/webhookb2/" + random},
		{"note", "https://chat.example.com/hooks/" + random},
		{"note", "https://" + random + "@o1.ingest.sentry.io/1"},
		{"note", "https://store.example.com/a?sig=" + random},
		{"note", "postgres://app:1234/LEAKx9Qz@db/app"},
		{"note", "Server=db;Password=LEAK-x9;"},
		{"note", "Bearer " + random},
		{"webhook_url", "https://chat.example.com/in/LEAK"},
		{"api_key", "LEAK-key"},
		{"password", "LEAKword"},
		{"note", "https://host:8443/KEEP?email=a@b.c"},
		{"note", "https://registry:5000/KEEP@sha256:0a0a0a"},
		{"secret_name", "KEEP-main"},
		{"kms_key_id", "KEEP2a4e91d37f1e22aa"},
	} {
		name, value := setting[0], setting[1]
		for where, consume := range consumers {
			got := consume(t, name, value)
			if strings.Contains(got, "LEAK") || strings.Contains(value, "KEEP") && !strings.Contains(got, value) {
				t.Errorf("%s = %s comes into %s as %s", name, value, where, got)
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inReport(_ *testing.T, name, value string) string {
	m := redact.New()
	m.AddEnv([]string{"SHOP_" + strings.ToUpper(name) + "=" + value}, workspace.LooksSecret)
	return m.Mask("refused " + value)
}

func inManifest(_ *testing.T, name, value string) string {
	m := recording.Manifest{Providers: []recording.Provider{{Address: "a/shop"}}}
	m.KeepEnvironment([]string{"SHOP_" + strings.ToUpper(name) + "=" + value})
	return fmt.Sprint(m.Settings)
}

// configuration writes the setting into a resource, its state and a file, and returns the secrets that are found there.
func configuration(t *testing.T, name, value string) (dir string, secrets []string) {
	dir = t.TempDir()
	for file, text := range map[string]string{
		"main.tf": fmt.Sprintf("resource \"terraform_data\" \"a\" {\n%s = %q\n}\n", name, value),
		"app.txt": value + "\n",
		"terraform.tfstate": fmt.Sprintf(`{"version":4,"resources":[{"mode":"managed","type":"terraform_data","name":"a",
			"provider":"provider[\"terraform.io/builtin/terraform\"]","instances":[{"attributes":{%q:%q}}]}]}`, name, value),
	} {
		check(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
	}
	config := must(workspace.Load(workspace.Options{Dir: dir}))
	snapshot := must(config.Snapshot(t.Context(), filepath.Join(t.TempDir(), "work"), workspace.Tools{}))
	defer func() { check(t, snapshot.Close()) }()
	return dir, snapshot.Secrets()
}

func journalOf(t *testing.T, name, value string) (dir string, j *journal.Journal) {
	dir, secrets := configuration(t, name, value)
	j = journal.New(nil, "")
	j.Add(secrets...)
	return dir, j
}

func inReportFromState(t *testing.T, name, value string) string {
	_, j := journalOf(t, name, value)
	return j.Mask("refused " + value)
}

func inLedger(t *testing.T, name, value string) string {
	_, j := journalOf(t, name, value)
	run := must(saved.Begin(must(cache.Open(t.TempDir(), 1<<30)), saved.Identity{Digest: "inputs"}, j))
	defer run.Close()
	plan := symptom.Plan{Changes: []symptom.Change{{Address: fmt.Sprintf("a.b[%q]", value)}}}
	check(t, run.SaveEntry(0, probe.Entry{Seen: symptom.Observation{Plan: &plan}}))
	return textUnder(t, run.Dir)
}

func inExample(t *testing.T, name, value string) string {
	dir, j := journalOf(t, name, value)
	example := must(minimize.Reduce(t.Context(), minimize.Input{
		Root: dir, Dir: dir, State: filepath.Join(dir, "terraform.tfstate"), Scratch: t.TempDir(), Masker: j.Masker,
		// The failure needs the value in all three places.
		Try: func(_ context.Context, dir string, _ []string) (bool, error) {
			return strings.Count(textUnder(t, dir), value) == 3, nil
		},
	}))
	out := t.TempDir()
	check(t, example.Write(out))
	return textUnder(t, out)
}

func textUnder(t *testing.T, dir string) (text string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text += string(must(os.ReadFile(path)))
		}
		return err
	}))
	return text
}
