package redact

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// certificates returns secrets of 25 kB that have size bytes in all, as lines of base64.
func certificates(size int) []string {
	random := rand.NewChaCha8([32]byte{})
	secrets := make([]string, size/25000)
	for i := range secrets {
		var text strings.Builder
		for line := make([]byte, 57); text.Len() < 25000; {
			_, _ = random.Read(line)
			text.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
		}
		secrets[i] = text.String()
	}
	return secrets
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAMaskerIsNoLargerThanItsSecrets(t *testing.T) {
	const size = 5 << 20
	secrets := certificates(size)
	before := liveHeap()
	m := New()
	m.Add(secrets...)
	if kept := liveHeap() - before; kept > size*3/2 {
		t.Errorf("%d bytes of secrets take %d", size, kept)
	}
	for _, secret := range []string{secrets[0], secrets[len(secrets)-1]} {
		text := fmt.Sprintf("%q %s %s", strings.TrimSpace(secret), inBase64(secret), strings.Fields(secret)[100])
		if got := strings.ReplaceAll(m.Mask(text), marker, "#"); got != `"#" # #` {
			t.Errorf("got %.200s", got)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, megabytes := range []int{5, 50} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			secrets := certificates(megabytes << 20)
			before := liveHeap()
			var m *Masker
			for b.Loop() {
				m = New()
				m.Add(secrets...)
			}
			b.ReportMetric(float64(liveHeap()-before)/(1<<20), "MB-kept")
			runtime.KeepAlive(m)
			runtime.KeepAlive(secrets)
		})
	}
}

// BenchmarkMaskLog masks 2 MB in which every kind of escape occurs.
func BenchmarkMaskLog(b *testing.B) {
	const lines = `2030-01-02T03:04:05.678+0100 [DEBUG] provider.sample: HTTP Request Sent: ` +
		`body="{\"Name\":\"web\"}" url=https://api.example.com/v1/things?filter=a%2Fb&page=2` + "\n" +
		"│   github.com/hashicorp/terraform-plugin-sdk/v2@v2.34.0/helper/schema/resource.go:806 +0x1d4\n"
	log := strings.Repeat(lines, 2<<20/len(lines))
	for _, megabytes := range []int{1, 50} {
		b.Run(fmt.Sprint(megabytes, "MB-of-secrets"), func(b *testing.B) {
			m := New()
			m.Add(certificates(megabytes << 20)...)
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				m.Mask(log)
			}
		})
	}
}
