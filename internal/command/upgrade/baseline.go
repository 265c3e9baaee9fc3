package upgrade

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A baseline is what every other plan is held against.
type baseline struct {
	// base is the plan of the base commit, or of the old versions if those have no other code.
	base symptom.Observation
	// sameCode are plans of the branch's code with the old versions. What they show is the code's own doing.
	sameCode []symptom.Observation
	// asksFor, if set, reports whether a change only follows from a block that the code has gained or lost.
	asksFor func(symptom.Change) bool
	// volatile are the values that differ between two plans of one side.
	volatile map[symptom.Planned]bool
	// inexact is set if the old side ran with a stand-in, and says which. What that shows may be new all the same.
	inexact          string
	onlyReplacements bool
}

// news sorts what a plan shows and the base does not. Each list has the most harmful first.
type news struct {
	// fresh is what the old versions are seen to be free of, and unknown what they did not get far enough for.
	fresh, unknown []symptom.Symptom
	// own is what the code does under the old versions too, and allowed what is too mild to count.
	own, allowed []symptom.Symptom
	// doubt, if set, says why the plan may hide more than that.
	doubt string
}

func (n news) isClean() bool { return len(n.fresh) == 0 && n.doubt == "" }

// compare is the decision behind every verdict.
func (b baseline) compare(seen symptom.Observation) (n news) {
	compared := symptom.CompareWhole(b.base, seen)
	for _, m := range symptom.MatchersFor(seen, b.candidates(compared, seen)...) {
		onBase := m.Judge(b.base).Is
		var onSameCode []bisect.Verdict
		for _, other := range b.sameCode {
			onSameCode = append(onSameCode, m.Judge(other).Is)
		}
		switch {
		case onBase == bisect.Bad:
		case slices.Contains(onSameCode, bisect.Bad) || b.isAskedFor(m.Symptom):
			n.own = append(n.own, m.Symptom)
		case b.onlyReplacements && !m.IsHarmful():
			n.allowed = append(n.allowed, m.Symptom)
		case onBase == bisect.Good || slices.Contains(onSameCode, bisect.Good):
			n.fresh = append(n.fresh, m.Symptom)
		default:
			n.unknown = append(n.unknown, m.Symptom)
		}
	}
	n.doubt = b.doubtAbout(seen, n)
	return n
}

// candidates returns the symptoms that the base is not seen to have, and the values that any old plan has otherwise.
func (b baseline) candidates(compared symptom.Comparison, seen symptom.Observation) []symptom.Symptom {
	all := slices.Concat(compared.New, compared.Unknown)
	listed := maps.Clone(b.volatile)
	if listed == nil {
		listed = map[symptom.Planned]bool{}
	}
	for _, old := range slices.Concat([]symptom.Observation{b.base}, b.sameCode) {
		for _, s := range symptom.OtherValues(old, seen) {
			if value, _ := s.OtherValue(); !listed[value] {
				listed[value] = true
				all = append(all, s)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b symptom.Symptom) int { return symptom.Harm(a) - symptom.Harm(b) })
	return all
}

func (b baseline) isAskedFor(s symptom.Symptom) bool {
	c, isChange := s.Change()
	return isChange && b.asksFor != nil && b.asksFor(c)
}

func (b baseline) doubtAbout(seen symptom.Observation, n news) string {
	isFailure := func(s symptom.Symptom) bool { return s.Kind != failure.Diff }
	shared := len(seen.Plan.Unasked()) > 0 && len(n.fresh)+len(n.own) == 0
	switch verdict := seen.Verdict(); {
	case slices.ContainsFunc(n.fresh, isFailure):
		return "The plan fails before it shows what this one does: " + verdict.Reason
	case slices.ContainsFunc(n.own, isFailure):
		return "The branch's own edit fails, with the old versions too: " + verdict.Reason
	case verdict.Is == bisect.Untestable:
		return "The plan could not be made: " + verdict.Reason
	case len(n.unknown) > 0:
		return "The old versions do not get far enough to show whether this is new: " + symptom.Summary(n.unknown).Message
	case len(seen.Failures) > 0:
		return "The plan fails with the old and the new versions alike, so their changes cannot be compared: " +
			verdict.Reason
	case seen.Plan != nil && seen.Plan.Unreadable != "":
		return "The plans cannot be compared, as " + seen.Plan.Unreadable + "."
	case b.inexact != "" && shared:
		return b.inexact + " So nothing shows whether this is new: " + symptom.Describe(seen.Plan.Unasked())
	}
	return ""
}

// withCode returns the baseline for code that also lacks some blocks, and whose plan with the old versions is given.
func (b baseline) withCode(old symptom.Observation, gone []string) baseline {
	b.sameCode = append(slices.Clip(b.sameCode), old)
	earlier := b.asksFor
	b.asksFor = func(c symptom.Change) bool {
		isAt := func(block string) bool {
			return strings.Contains("."+failure.WithoutKeys(c.Address)+".", "."+block+".")
		}
		return earlier != nil && earlier(c) || c.Action == runner.Delete && slices.ContainsFunc(gone, isAt)
	}
	return b
}

// followsFrom reports whether a change creates something in a resource or call that only the work tree
// declares, or destroys something in one that only the base does.
func followsFrom(base, work map[string]bool, c symptom.Change) bool {
	steps := strings.Split(failure.WithoutKeys(c.Address), ".")
	for n := 2; n <= len(steps); n += 2 {
		block := strings.Join(steps[:n], ".")
		added := work[block] && !base[block]
		removed := base[block] && !work[block]
		if c.Action == runner.Create && added || c.Action == runner.Delete && removed {
			return true
		}
	}
	return false
}
