package progress

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
)

func TestLogIsNeitherSilentNorFlooded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &screen{t: t}
		d := New(s, Options{})
		defer d.Close()
		for range 50 {
			d.Started("a/b 1.0.0")
			d.Finished("a/b 1.0.0")
		}
		d.Verdict("a/b 1.0.0", bisect.Good, "", time.Second)
		d.Started("a/b 1.0.0")
		time.Sleep(longestSilence * 3 / 2)
		s.want("Running a/b 1.0.0 again (run 2)", "Running a/b 1.0.0 again (run 10)", "✓ a/b 1.0.0    good         1.0s",
			"Confirming a/b 1.0.0", "Waiting for a/b 1.0.0 (confirming, 30s)")
	})
}
