package probe

import (
	"context"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A scripted lab's runs take so many seconds, one after another.
type scripted struct {
	Lab
	seconds []int
}

func (s *scripted) Run(_ context.Context, t trial.Trial) (res trial.Result, _ error) {
	res.Longest, s.seconds = time.Duration(s.seconds[0])*time.Second, s.seconds[1:]
	if res.Complete = res.Longest < t.Timeout; !res.Complete {
		res.Cut, res.Hang = "timed out", &failure.Failure{Kind: failure.Timeout}
	}
	return res, nil
}

func TestARunCloseToTheLimitIsRepeated(t *testing.T) {
	timed := Prober{Rule: symptom.Hang{}, Command: trial.Command{Timed: true}, Timeout: 10 * time.Second}
	timed.Lab = &scripted{seconds: []int{9, 11}}
	start, err := timed.Try(t.Context(), Request{})
	if err != nil || !start.Seen.TimedOut() {
		t.Fatalf("a start that times out at the second try gave %+v, %v", start.Seen, err)
	}
	sought := symptom.MatchersFor(start.Seen, start.Seen.Failures...)[0]
	for _, c := range []struct {
		seconds []int
		want    bisect.Verdict
	}{
		{[]int{7}, bisect.Good},
		{[]int{11}, bisect.Bad},
		{[]int{9, 7, 9}, bisect.Good},
		{[]int{9, 9, 11}, bisect.Untestable},
	} {
		lab := &scripted{seconds: c.seconds}
		timed.Lab = lab
		run, err := timed.After(start).Try(t.Context(), Request{})
		if got := sought.Judge(run.Seen); err != nil || got.Is != c.want || len(lab.seconds) > 0 {
			t.Errorf("%d: got %+v, %v, with %d runs to spare; want %s", c.seconds, got, err, len(lab.seconds), c.want)
		}
	}
}
