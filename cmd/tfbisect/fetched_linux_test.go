package main

import (
	"os"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func TestASecretThatIsFetchedForAFencedApplyIsMasked(t *testing.T) {
	testbed.NeedFence(t)
	l := newLab(t, fetching(t, "sesame", refusing("resource", "panic", "data.sample_probe.it.hidden")))
	l.run("--versions", ">= 1.5.0, <= 1.7.0", "--apply").exits(0).
		says("refused [redacted] after 200 OK plain-reply-7").holdsNo("sesame", l.cache)
}

func TestEphemeralValuesAreLearntInMemory(t *testing.T) {
	sample, hasMemory := disk.MemoryDir() // a container may have no such place
	t.Cleanup(func() { _ = os.Remove(sample) })
	for name, block := range map[string]string{
		"a resource": `ephemeral "sample_lease" "it" {}`,
		"a variable": "variable \"v\" {\nephemeral = true\ndefault = \"unused\"\n}",
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fault("1.6.0", `mode = "panic"`, `message = "into $TF_LOG_SDK_PROTO_DATA_DIR"`))
			l.write(files{"ephemeral.tf": block})
			message := l.run("--versions", "1.6.0").exits(0).report().Failure.Message
			dir := strings.TrimPrefix(message, "panic: into ")
			if strings.HasPrefix(dir, "/dev/shm/") != hasMemory || disk.Exists(dir) {
				t.Errorf("%s is in the wrong place, or is left", dir)
			}
		})
	}
}

func TestAnEphemeralValueIsLearntBehindTheFence(t *testing.T) {
	testbed.NeedFence(t)
	l := newLab(t, files{"main.tf": pinned("1.6.0") + leasing})
	l.run("--versions", "1.6.0", "--apply", "--match", "authenticating").exits(0).
		says(`Get \"nowhere:[redacted]\": unsupported`).holdsNo("leased-", l.cache)
}
