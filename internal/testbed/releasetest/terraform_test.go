package releasetest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// The servers stand in for real ones only if the real CLI installs from them.
// It signs in with the text from cliconfig, which shows that it can read that too.
func TestTerraformInstallsFromTheServers(t *testing.T) {
	if runtime.GOOS != "linux" {
		testbed.Skip(t, "this test needs Linux, as Terraform reads SSL_CERT_FILE only there")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	terraform := testbed.NeedTerraform(t)
	for kind, start := range map[string]func(releasetest.Config) (*releasetest.Server, error){"registry": releasetest.Registry, "mirror": releasetest.NetworkMirror} {
		dir := t.TempDir()
		write := func(name, text string) string {
			check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
			return filepath.Join(dir, name)
		}
		s, err := start(releasetest.Config{Token: "a${b", Products: []releasetest.Product{{Type: "sample", Executable: write("binary", "x"), Versions: []string{"1.0.0"}}}})
		check(err)
		defer s.Close()

		t.Setenv("TF_CLI_CONFIG_FILE", write("user.tfrc", fmt.Sprintf(`{"credentials": {%q: {"token": "a\u0024{b"}}}`, s.Host)))
		cli, err := cliconfig.Load(false, nil)
		check(err)
		text, host := cli.Credentials(), s.Host
		if kind == "mirror" {
			text, host = text+fmt.Sprintf("provider_installation {\n network_mirror { url = \"%s/\" }\n}\n", s.URL), "example.com"
		}
		write("main.tf", fmt.Sprintf("terraform {\n required_providers {\n sample = { source = \"%s/acme/sample\" }\n }\n}\n", host))
		cmd := exec.CommandContext(t.Context(), terraform, "-chdir="+dir, "init", "-no-color")
		cmd.Env = []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1", "SSL_CERT_FILE=" + s.CAFile, "TF_CLI_CONFIG_FILE=" + write("private.tfrc", text)}
		if out, err := cmd.CombinedOutput(); err != nil || s.Downloads()["sample 1.0.0"] != 1 {
			t.Errorf("%s: %v, downloads %v\n%s", kind, err, s.Downloads(), out)
		}
	}
}
