package fence

import "testing"

func TestCaused(t *testing.T) {
	for message, want := range map[string]bool{
		`Post "https://api.example/": proxyconnect tcp: dial tcp 127.0.0.1:4000: connect: connection refused`: true,
		"connect: network is\n│ unreachable":                                                true,
		`Post "https://api.example/v1?a=b": EOF`:                                            true,
		"lookup api.example on 10.0.0.2:53: server misbehaving":                             true,
		"dial unix /run/x.sock: connect: no such file or directory":                         true,
		"curl: (6) Could not resolve host: api.example":                                     true,
		"sh: 1: cannot create /etc/x: Read-only file system":                                true,
		"write tcp 127.0.0.1:1->127.0.0.1:2: write: broken pipe":                            true,
		"Provider produced inconsistent result after apply":                                 false,
		"decoding the policy: unexpected EOF":                                               false,
		`Invalid value for "key": lookup failed to find key "region"`:                       false,
		"Plugin did not respond":                                                            false,
		"operation error S3: HeadBucket, https response error StatusCode: 418, RequestID: ": true,
		"unexpected status 418 with error: TfbisectRefused":                                 true,
		"the quota of 418 addresses is used up":                                             false,
		// Terraform's own connection to a provider that has died.
		`Plugin error: rpc error: code = Unavailable desc = connection error: desc = "transport: Error while dialing: dial unix @tfbisect-ABC: connect: connection refused"`: false,
	} {
		if got := Caused(message); got != want {
			t.Errorf("Caused(%q) = %t", message, got)
		}
	}
}
