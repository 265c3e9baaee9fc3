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

// The script looks through everything that the run has written while it still stands.
func TestEphemeralValuesAreOnNoDisk(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.6.0") + leasing + "\nvariable \"v\" { ephemeral = true }"})
	const script = `terraform plan -var "v=$(echo given-by)-script" >/dev/null 2>&1
		echo "searched $(find "$TMPDIR/.." -name tapped -size +0 | wc -l)"
		grep -rlE 'leased-[A-Z0-9]{9}|given-by-scrip[t]' "$TMPDIR/.." . | sed 's/^/it is in /'; exit 1`
	l.run("--versions", "1.6.0", "--verbose", "--var", "v=unused", "--script", script).exits(0).
		says("searched 1").holdsNo("] it is in ", l.cache)
}

func TestAVariablesFileThatIsAPipeHidesTheProvidersWords(t *testing.T) {
	l := newLab(t, scripted)
	const script = `echo "word = \"$(echo ses)ame\"" | terraform plan -var-file /dev/stdin`
	l.run("--versions", "1.6.0", "--verbose", "--script", script).exits(0).
		says("Error: [redacted]", "such as a variables file that is a pipe").holdsNo("sesame", l.cache)
}

func TestAnEphemeralValueIsLearntBehindTheFence(t *testing.T) {
	testbed.NeedFence(t)
	l := newLab(t, files{"main.tf": pinned("1.6.0") + leasing})
	l.run("--versions", "1.6.0", "--apply", "--match", "authenticating").exits(0).
		says(`Get \"nowhere:[redacted]\": unsupported`).holdsNo("leased-", l.cache)
}
