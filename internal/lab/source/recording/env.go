package recording

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// otherPrefixes begin the variables of providers that do not, or not only, use their own name.
var otherPrefixes = map[string][]string{
	"awscc": {"AWS_"}, "azurerm": {"ARM_", "AZURE_"}, "azuread": {"ARM_", "AZURE_"}, "azapi": {"ARM_", "AZURE_"},
	"google": {"GCLOUD_", "CLOUDSDK_"}, "google-beta": {"GOOGLE_", "GCLOUD_", "CLOUDSDK_"},
	"datadog": {"DD_"}, "openstack": {"OS_"},
}

var (
	plainName = lazyregexp.New(`^[\w.@+-]+$`)
	// reserved are the variables that steer Terraform, tfbisect or the system, whatever a provider is called.
	reserved = lazyregexp.New(`^(TF|TOFU|TERRAFORM|TFBISECT|PLUGIN|CHECKPOINT|LD|GLIBC|GCONV|SSL|XDG)_|_PROXY$`)
	// local are the settings that lead to files, programs or services of the machine that recorded.
	local = lazyregexp.New(`(FILE|PATH|DIR|PROFILE|BUNDLE|CERT|CERTIFICATE|KEYFILE_JSON)$|` +
		`^AWS_(CONTAINER|ROLE)_|^(GOOGLE_(APPLICATION_|BACKEND_)?CREDENTIALS|ARM_OIDC_REQUEST_URL)$`)
)

// isProviders reports whether an environment variable belongs to one of the recording's providers.
func (m Manifest) isProviders(name string) bool {
	if !plainName.MatchString(name) || reserved.MatchString(name) {
		return false
	}
	return slices.ContainsFunc(m.providerTypes(), func(provider string) bool {
		own := strings.ToUpper(strings.ReplaceAll(provider, "-", "_")) + "_"
		return slices.ContainsFunc(append([]string{own}, otherPrefixes[provider]...), func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
	})
}

// KeepEnvironment fills in the settings and the names of the credentials, once
// the providers are known. It returns the credentials with their placeholders.
func (m *Manifest) KeepEnvironment(environ []string) har.Secrets {
	m.Settings = map[string]string{}
	m.Credentials = nil
	credentials := har.Secrets{}
	for _, entry := range environ {
		switch name, value, _ := strings.Cut(entry, "="); {
		case !m.isProviders(name) || value == "":
		case credential.HintOf(name) >= credential.Likely || credential.Holds(name, value):
			m.Credentials = append(m.Credentials, name)
			credentials[value] = placeholder(name)
		case !local.MatchString(name):
			m.Settings[name] = value
		}
	}
	slices.Sort(m.Credentials)
	return credentials
}

// DropUnusedEnvironment forgets the settings and credentials of providers that are no longer listed.
func (m *Manifest) DropUnusedEnvironment() {
	m.Settings = maps.Clone(m.Settings)
	maps.DeleteFunc(m.Settings, func(name, _ string) bool { return !m.isProviders(name) })
	m.Credentials = slices.DeleteFunc(slices.Clone(m.Credentials), func(name string) bool {
		return !m.isProviders(name)
	})
	if !m.isProviders("AWS_REGION") {
		m.AWSProfiles = nil
	}
	if !m.isProviders("ARM_TENANT_ID") {
		m.AzureLogin = nil
	}
}

func placeholder(name string) string {
	if strings.HasSuffix(name, "ACCESS_KEY_ID") {
		return har.PlaceholderKeyID
	}
	return har.Placeholder
}

// VariableEnv is the recorded TF_VAR_ variables.
func (m Manifest) VariableEnv() map[string]string {
	env := map[string]string{}
	for name, value := range m.Variables {
		if !strings.ContainsAny(name, "=\x00") && !strings.ContainsRune(value, 0) {
			env["TF_VAR_"+name] = value
		}
	}
	return env
}

// Environment is all that a replay is given of one: what was recorded, and
// placeholders for credentials. However the user logged in, the large clouds'
// providers get a way that needs nothing of the user's.
func (m Manifest) Environment() map[string]string {
	env := m.VariableEnv()
	for name, value := range m.Settings {
		if m.isProviders(name) && !local.MatchString(name) && !strings.ContainsRune(value, 0) {
			env[name] = value
		}
	}
	for _, name := range m.Credentials {
		if m.isProviders(name) && !local.MatchString(name) {
			env[name] = placeholder(name)
		}
	}
	for _, provider := range m.providerTypes() {
		switch provider {
		case "aws", "awscc":
			env["AWS_ACCESS_KEY_ID"] = har.PlaceholderKeyID
			env["AWS_SECRET_ACCESS_KEY"] = har.Placeholder
			env["AWS_EC2_METADATA_DISABLED"] = "true"
		case "google", "google-beta":
			env["GOOGLE_OAUTH_ACCESS_TOKEN"] = har.Placeholder
		case "azurerm", "azuread", "azapi":
			if m.AzureLogin != nil {
				env[traffic.AzureTokenVariable] = strings.ReplaceAll(m.AzureLogin.Token, "\x00", "")
			} else if env["ARM_USE_MSI"] != "true" {
				env["ARM_CLIENT_SECRET"] = har.Placeholder
			}
		}
	}
	return env
}

// WriteHome fills the home directory of a replay: AWS's profiles with placeholder keys, and a stand-in for az.
func (m Manifest) WriteHome(dir, defaultRegion string) error {
	if m.AzureLogin != nil {
		if err := writeAz(filepath.Join(dir, "bin"), *m.AzureLogin); err != nil {
			return err
		}
	}
	profiles := map[string]string{"default": defaultRegion}
	maps.Copy(profiles, m.AWSProfiles)
	var config, credentials strings.Builder
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		if !plainName.MatchString(name) {
			continue
		}
		fmt.Fprintf(&credentials, "[%s]\naws_access_key_id = %s\naws_secret_access_key = %s\n",
			name, har.PlaceholderKeyID, har.Placeholder)
		if name == "default" {
			config.WriteString("[default]\n")
		} else {
			fmt.Fprintf(&config, "[profile %s]\n", name)
		}
		if region := profiles[name]; plainName.MatchString(region) {
			fmt.Fprintf(&config, "region = %s\n", region)
		}
	}
	dir = filepath.Join(dir, ".aws")
	return errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config.String()), 0o600),
		os.WriteFile(filepath.Join(dir, "credentials"), []byte(credentials.String()), 0o600))
}
