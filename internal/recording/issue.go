package recording

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/tfbisect/tfbisect/internal/issue"
	"github.com/tfbisect/tfbisect/internal/traffic/har"
)

// Load opens a recording, or reads an issue's text into one that has no calls. Close the result.
func Load(path string) (*Recording, error) {
	if isZip(path) {
		return Open(path)
	}
	text, err := issue.ReadFile(path)
	if err != nil {
		return nil, err
	}
	packed, err := pack(text)
	if err != nil {
		return nil, err
	}
	// It is read back like any stranger's recording, so that the same checks hold.
	r := &Recording{Path: path, file: inMemory{bytes.NewReader(packed)}}
	if err := r.readDirectory(int64(len(packed))); err != nil {
		return nil, r.refuse(err)
	}
	r.Issue = text
	return r, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// pack gives the same bytes for the same issue, so that a run of it can be resumed.
func pack(is *issue.Issue) ([]byte, error) {
	m := manifestOf(is)
	manifest, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	var calls, packed bytes.Buffer
	if err := har.NewWriter(&calls).Close(); err != nil {
		return nil, err
	}
	entries := map[string]string{manifestName: string(manifest), callsName: calls.String()}
	if is.State != "" {
		entries[stateName] = is.State
	}
	for name, content := range is.Files {
		entries[path.Join(filesDir, m.Dir, name)] = content
	}
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		err := addEntry(archive, name, 0o600, func(w io.Writer) error {
			_, err := io.WriteString(w, entries[name])
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return packed.Bytes(), err
}

const noID = "00000000-0000-0000-0000-000000000000"

// standInSettings are what the large clouds' providers ask of an account before they plan.
// A provider block outranks them.
var standInSettings = map[string]string{
	"AWS_REGION":          "us-east-1",
	"ARM_SUBSCRIPTION_ID": noID, "ARM_SKIP_PROVIDER_REGISTRATION": "true", "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
	"GOOGLE_PROJECT": "example-project", "GOOGLE_REGION": "us-central1", "GOOGLE_ZONE": "us-central1-a",
}

func manifestOf(is *issue.Issue) Manifest {
	m := Manifest{
		Format: Format, Command: is.Command.Name, Options: is.Command.Args(), Failed: true,
		CLI: CLI{Tofu: is.CLI.Tofu, Version: cmp.Or(is.CLI.Version, "0")}, Dir: "issue", Workspace: "default",
		Settings: standInSettings, AWSProfiles: map[string]string{},
		AzureLogin: &har.AzureLogin{Tenant: noID, Subscription: noID, Token: standInToken()},
	}
	for _, p := range is.Providers {
		m.Providers = append(m.Providers, Provider(p))
	}
	for _, name := range is.AWSProfiles {
		m.AWSProfiles[name] = ""
	}
	m.DropUnusedEnvironment()
	return m
}

// standInToken has the claims from which Azure's providers learn who they are, and no signature.
func standInToken() string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return encode(`{"alg":"none","typ":"JWT"}`) + "." +
		encode(`{"tid":"`+noID+`","oid":"`+noID+`","appid":"`+noID+`"}`) + "." + encode(har.Placeholder)
}
