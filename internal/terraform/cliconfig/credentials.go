package cliconfig

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	svchost "github.com/hashicorp/terraform-svchost"
	"github.com/hashicorp/terraform-svchost/auth"
)

// helper is a credentials_helper block.
type helper struct {
	Name string   `hcl:"-"`
	Args []string `hcl:"args"`
}

func (c *Config) readCredentials(root *ast.ObjectList) error {
	var file struct {
		Credentials map[string]struct {
			Token string `hcl:"token"`
		} `hcl:"credentials"`
		Helpers map[string]*helper `hcl:"credentials_helper"`
		Hosts   map[string]struct {
			// A service is a URL, except that those for signing in are objects.
			Services map[string]any `hcl:"services"`
		} `hcl:"host"`
	}
	if err := hcl.DecodeObject(&file, root); err != nil {
		return err
	}
	for name, block := range file.Credentials {
		host, err := svchost.ForComparison(name)
		if err != nil {
			return fmt.Errorf("credentials %q: %w", name, err)
		}
		c.tokens[host] = block.Token
	}
	for name, block := range file.Hosts {
		host, err := svchost.ForComparison(name)
		if err != nil {
			return fmt.Errorf("host %q: %w", name, err)
		}
		c.services[host] = map[string]string{}
		for id, service := range block.Services {
			if url, ok := service.(string); ok {
				c.services[host][id] = url
			}
		}
	}
	for name, block := range file.Helpers {
		c.helper = &helper{Name: name, Args: block.Args}
	}
	return nil
}

// Token returns the API token for host, or "" if there is none. A TF_TOKEN_
// variable beats a credentials block, which beats the credentials helper.
func (c *Config) Token(host string) (string, error) {
	want, err := svchost.ForComparison(svchost.ForDisplay(host))
	if err != nil {
		return "", fmt.Errorf("%q is not a host name: %w", host, err)
	}
	env := c.Env.All()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		token := env[name]
		if name, ok := strings.CutPrefix(name, "TF_TOKEN_"); ok && token != "" {
			name = strings.NewReplacer("__", "-", "_", ".").Replace(name)
			if got, err := svchost.ForComparison(svchost.ForDisplay(name)); err == nil && got == want {
				return token, nil
			}
		}
	}
	if token, ok := c.tokens[want]; ok {
		return token, nil
	}
	program := c.helperProgram()
	if program == "" {
		return "", nil
	}
	credentials, err := auth.HelperProgramCredentialsSource(program, c.helper.Args...).ForHost(want)
	if err != nil {
		return "", fmt.Errorf("the credentials helper gave no token for %s: %w; "+
			"sign in again, or set a TF_TOKEN_ variable", host, err)
	}
	if credentials == nil {
		return "", nil
	}
	return credentials.Token(), nil
}

// helperProgram finds the credentials helper. As in Terraform, one that is not installed is passed over.
func (c *Config) helperProgram() (program string) {
	if c.helper == nil || c.dir == "" {
		return ""
	}
	name := "terraform-credentials-" + c.helper.Name
	for _, sub := range []string{"", runtime.GOOS + "_" + runtime.GOARCH} {
		dir := filepath.Join(c.dir, "plugins", sub)
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if n := strings.TrimSuffix(e.Name(), ".exe"); n == name || strings.HasPrefix(n, name+"_v") {
				program, _ = filepath.Abs(filepath.Join(dir, e.Name()))
			}
		}
	}
	return program
}

// Services returns the service URLs that a host block sets in place of discovery, or nil.
func (c *Config) Services(host svchost.Hostname) map[string]string { return c.services[host] }

// Credentials returns the credentials, credentials_helper and host blocks as
// HCL, for a private CLI configuration file. The text holds secrets.
func (c *Config) Credentials() string {
	var b strings.Builder
	for _, host := range slices.Sorted(maps.Keys(c.tokens)) {
		fmt.Fprintf(&b, "credentials %s {\n  token = %s\n}\n", Quote(host.ForDisplay()), Quote(c.tokens[host]))
	}
	if c.helper != nil {
		var args []string
		for _, arg := range c.helper.Args {
			args = append(args, Quote(arg))
		}
		fmt.Fprintf(&b, "credentials_helper %s {\n  args = [%s]\n}\n", Quote(c.helper.Name), strings.Join(args, ", "))
	}
	for _, host := range slices.Sorted(maps.Keys(c.services)) {
		fmt.Fprintf(&b, "host %s {\n  services = {\n", Quote(host.ForDisplay()))
		for _, id := range slices.Sorted(maps.Keys(c.services[host])) {
			fmt.Fprintf(&b, "    %s = %s\n", Quote(id), Quote(c.services[host][id]))
		}
		b.WriteString("  }\n}\n")
	}
	return b.String()
}

// Quote writes an HCL 1 string. Other quoting rules apply after "${", so that pair is never written.
func Quote(s string) string { return strings.ReplaceAll(strconv.Quote(s), "${", `\u0024{`) }
