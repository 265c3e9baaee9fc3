package fence_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// withoutNetwork reports whether this process has a network of its own, with only loopback.
// If not, it runs the test in one that has.
func withoutNetwork(t *testing.T) bool {
	const variable = "FENCE_TEST_OWN_NETWORK"
	testbed.Need(t, "bash", "apt-get install bash")
	if os.Getenv(variable) == "" {
		attr := asRoot()
		attr.Cloneflags |= unix.CLONE_NEWNET
		rerun(t, attr, variable, t.Name())
		return false
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer func() { _ = unix.Close(fd) }()
	loopback, err := unix.NewIfreq("lo")
	must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback))
	return true
}

// metadataClient begins a script that ignores the proxy variables, as the real clients do.
const metadataClient = `#!/bin/bash
ask() {
	[[ $2 == 127.0.0.1:* ]] && exec 3<>"/dev/tcp/${2/://}" || return
	printf '%s %s HTTP/1.0\r\nHost: %s\r\n\r\n' "$1" "$3" "$2" >&3
	cat <&3
}
azure=${ARM_MSI_ENDPOINT#http://}
token=/computeMetadata/v1/instance/service-accounts/default/token
`

// askAsProvider runs a script as a provider, and returns its output. Its first line is no handshake, so the
// tunnel shuts. Then, while it still runs, a program that it did not start asks at its port for a token.
func askAsProvider(t *testing.T, f *fence.Fence, policy traffic.Policy, env map[string]string, script string) string {
	dir := f.Writable[0]
	must(t, os.WriteFile(filepath.Join(dir, "client"), []byte(metadataClient+"echo started\n"+script+
		"\necho $GCE_METADATA_HOST >port; read -r _ <done"), 0o700))
	// The stranger asks in a subshell, which SIGPIPE kills if the fence hangs up before the request is written.
	must(t, os.WriteFile(filepath.Join(dir, "stranger"), []byte(metadataClient+
		`read -r port <port; (ask GET "$port" $token); echo >done`), 0o700))
	shim, err := f.Shim(filepath.Join(dir, "client"), policy)
	must(t, err)
	env["PATH"] = "/usr/bin:/bin"
	spec := launch.Spec{Path: "/bin/sh", Fence: f, Env: env}
	const both = `mkfifo port done; ./stranger & "$0"/client; wait`
	out, _ := launch.Command(t.Context(), dir, spec, "-c", both, shim).CombinedOutput()
	must(t, f.Err())
	return string(out)
}

func TestOnlyAProvidersLoginReachesAMetadataServer(t *testing.T) {
	if !withoutNetwork(t) {
		return
	}
	const script = `
ask GET "$GCE_METADATA_HOST" $token
ask GET "${azure%%/*}" "/${azure#*/}?resource=r"
(ask GET "$GCE_METADATA_HOST" /computeMetadata/v1/project/project-id)
ask GET "$GCE_METADATA_HOST" /computeMetadata/v1/instance/attributes/startup-script
ask GET "${azure%%/*}" /metadata/instance
ask PUT "$GCE_METADATA_HOST" $token`
	for policy, want := range map[traffic.Policy][]string{
		traffic.FetchesAndLogins: {
			"GET /computeMetadata/v1/instance/service-accounts/default/token",
			"GET /identity/token",
			"GET /computeMetadata/v1/project/project-id",
		},
		traffic.Fetches: nil,
	} {
		server := newAPI(t)
		proxy := newAPI(t)
		f := newFence(t, t.TempDir())
		// This name for loopback is one for which Go would use the proxy.
		host := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "0.0.0.0", 1)
		out := askAsProvider(t, f, policy, map[string]string{
			"GCE_METADATA_HOST": host, "ARM_MSI_ENDPOINT": "http://" + host + "/identity/token", "HTTP_PROXY": proxy.URL,
		}, script)
		if diff := cmp.Diff(want, server.seen); diff != "" || proxy.count("") > 0 {
			t.Errorf("%s: the proxy got %q, and the server (-want +got):\n%s\n%s", policy, proxy.seen, diff, out)
		}
		if want != nil && (strings.Count(out, " 418 ") != 3 || len(f.RefusedRequests()) != 3) {
			t.Errorf("%q were refused:\n%s", f.RefusedRequests(), out)
		}
	}
}

// These requests are no logins, so they go nowhere. Their refusals say where a login would have gone.
func TestNoTestIsLedToTheMachinesMetadataServer(t *testing.T) {
	if !withoutNetwork(t) {
		return
	}
	f := newFence(t, t.TempDir())
	const script = `ask GET "$GCE_METADATA_HOST" /a; ask GET "${azure%%/*}" /b; GCE_METADATA_HOST=`
	out := askAsProvider(t, f, traffic.FetchesAndLogins, map[string]string{}, script)
	want := []string{"GET " + testbed.NoMetadataServer + "/a", "GET " + testbed.NoMetadataServer + "/b"}
	if diff := cmp.Diff(want, f.RefusedRequests()); diff != "" {
		t.Errorf("%s\n%s", diff, out)
	}
}

func TestASealedFenceAnswersAManagedIdentitysLogin(t *testing.T) {
	if !withoutNetwork(t) {
		return
	}
	f := newFence(t, t.TempDir())
	f.Sealed = true
	const script = `ask GET "${azure%%/*}" "/${azure#*/}?resource=r"; ask GET "${azure%%/*}" /metadata/instance`
	out := askAsProvider(t, f, traffic.Nothing, map[string]string{traffic.AzureTokenVariable: "a.b.c"}, script)
	if strings.Count(out, `"access_token":"a.b.c"`) != 1 || len(f.RefusedRequests()) != 1 {
		t.Errorf("%q were refused:\n%s", f.RefusedRequests(), out)
	}
}
