package tfcli

import (
	"fmt"
	"testing"

	"github.com/tfbisect/tfbisect/internal/builds/release"
)

func TestParseVersion(t *testing.T) {
	for output, want := range map[string]string{
		"Terraform v1.11.4\non darwin_amd64\n+ provider registry.terraform.io/a/b v1.0.0\n": "Terraform 1.11.4|darwin_amd64|",
		"Installing...\r\nOpenTofu v1.12.0-rc1\r\non windows_arm64\r\n":                     "OpenTofu 1.12.0-rc1|windows_arm64|",
		"Terraform v0.14.0\n": "Terraform 0.14.0|" + release.NativePlatform + "|",
		"Terraform v1.5.7\non windows_amd64\n" + `[INFO]  CLI args: []string{"C:\\My \"tools\"\\terraform.exe", "version"}`: `Terraform 1.5.7|windows_amd64|C:\My "tools"\terraform.exe`,
		"Terraform v1.5.7\non linux_arm\n" + `CLI args: []string{"/first"}` + "\n" + `CLI args: []string{"/last"}`:          "Terraform 1.5.7|linux_arm|/last",
		"terragrunt version v0.50.0\n": "",
		"":                             "",
	} {
		got := ""
		if cli, startedAs, ok := parseVersion(output); ok {
			got = fmt.Sprintf("%s|%s|%s", cli, cli.Platform, startedAs)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}
