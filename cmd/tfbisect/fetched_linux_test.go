package main

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestASecretThatIsFetchedForAFencedApplyIsMasked(t *testing.T) {
	testbed.NeedFence(t)
	l := newLab(t, fetching(t, "sesame", refusing("resource", "panic", "data.sample_probe.it.hidden")))
	l.run("--versions", ">= 1.5.0, <= 1.7.0", "--apply").exits(0).
		says("refused [redacted] after 200 OK plain-reply-7").holdsNo("sesame", l.cache)
}
