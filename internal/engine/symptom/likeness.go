package symptom

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/runner/failure"
)

// Likeness is equal for the same change to resources of one type. It is "" for any other symptom.
func (s Symptom) Likeness() string {
	u := s.change
	if u == nil {
		return ""
	}
	steps := strings.Split(failure.WithoutKeys(u.Address), ".")
	return fmt.Sprintln(steps[max(0, len(steps)-2)], u.Action, u.attribute, u.Attributes, u.otherValue)
}
