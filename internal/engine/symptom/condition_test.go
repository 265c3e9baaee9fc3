package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestAConditionThatWasSavedByItsWordsIsStillFound(t *testing.T) {
	run := func(condition, message string) Observation {
		return Observation{Failures: ofErrors([]failure.Diagnostic{
			{Summary: "Test assertion failed", Detail: message, Condition: condition},
		})}
	}
	saved := run("", "was cat")
	sought := MatchersFor(saved, saved.Failures...)[0]
	if got := sought.Judge(run("x==1", "was cat")); got.Is != bisect.Bad {
		t.Errorf("the same words give %+v", got)
	}
	if got := sought.NewErrors(run("x==1", "was cat")); len(got) > 0 {
		t.Errorf("they are taken for new: %+v", got)
	}
	if got := sought.Judge(run("x==1", "was dog")); got.Is != bisect.Different {
		t.Errorf("other words give %+v", got)
	}
}
