package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestFailuresWithoutASignatureShareNoKey(t *testing.T) {
	failures := []failure.Failure{
		{Kind: failure.Crash, Message: "panic: one"},
		{Kind: failure.Crash, Message: "panic: other"},
		{Kind: failure.Error, Message: "rpc error: code = Unavailable desc = transport is closing"},
	}
	for i, a := range failures {
		for j, b := range failures {
			if got := Of(a).Is(Of(b)); got != (i == j) {
				t.Errorf("%q and %q: got %t", a.Message, b.Message, got)
			}
		}
	}
}
