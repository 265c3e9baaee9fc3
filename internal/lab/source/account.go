package source

import (
	"cmp"
	"encoding/base64"

	"github.com/tfbisect/tfbisect/internal/lab/source/issue"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

const noID = "00000000-0000-0000-0000-000000000000"

// standInSettings are what the large clouds' providers ask of an account before they plan.
// A provider block outranks them.
var standInSettings = map[string]string{
	"AWS_REGION":          "us-east-1",
	"ARM_SUBSCRIPTION_ID": noID, "ARM_SKIP_PROVIDER_REGISTRATION": "true", "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
	"GOOGLE_PROJECT": "example-project", "GOOGLE_REGION": "us-central1", "GOOGLE_ZONE": "us-central1-a",
}

// standInAccount returns the settings under which an issue's providers plan without an account.
func standInAccount(is *issue.Issue) recording.Manifest {
	m := recording.Manifest{
		Format: recording.Format, Command: is.Command.Name, Options: is.Command.Args(), Failed: true,
		CLI: recording.CLI{Tofu: is.CLI.Tofu, Version: cmp.Or(is.CLI.Version, "0")},
		Dir: "issue", Workspace: "default",
		Settings: standInSettings, AWSProfiles: map[string]string{},
		AzureLogin: &har.AzureLogin{Tenant: noID, Subscription: noID, Token: standInToken()},
	}
	for _, p := range is.Providers {
		m.Providers = append(m.Providers, recording.Provider(p))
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
