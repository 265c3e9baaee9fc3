package investigate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/wording"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A question asks which releases of one subject have one symptom.
type question struct {
	symptom.Matcher
	subject subject.Subject
	// asked is set if the flags ask for just this.
	asked bool
	// named is set if the user named the subject, and forced if they did although the symptom points at another.
	named, forced bool
	// accused is set if the symptom is the subject's doing even if every release has it.
	accused bool

	// indirect and follows are the suspect's.
	indirect bool
	follows  []string
	// number is the same for the questions about one symptom. If that is a planned change, rivals are their searches.
	number int
	rivals []*symptomSearch
}

// questionsOf pairs each symptom of the start with its subjects, those that the user asked
// about first. It also returns the symptoms that point at no subject.
func questionsOf(sp spec.Spec, set subject.Set, start probe.Run) (questions []question, unplaced []symptom.Symptom) {
	picked := sp.Rule.Pick(start.Seen)
	presumed := set.Of(start.Subject)
	isPresumed := func(s subject.Subject) bool { return s.Product == presumed.Product }
	// A subject that the user named is searched even if nothing points at it.
	forced := sp.Subject.Given() && !slices.ContainsFunc(picked, func(s symptom.Symptom) bool {
		return slices.ContainsFunc(pointedAt(set, s), isPresumed)
	})
	upstream := upstreamOf(set, start.Seen.Plan, picked)

	for i, sought := range symptom.MatchersFor(start.Seen, slices.Concat(picked, symptom.Unpicked(sp.Rule, start.Seen))...) {
		suspects := pointedAt(set, sought.Symptom)
		accused := sought.Accuses() && (len(suspects) == 1 || len(set.Providers) == 1 && isPresumed(set.Providers[0]))
		switch {
		case len(suspects) > 0:
		case sp.Subject.Given() || presumed.Product.IsProvider() || presumed.IsModule():
			suspects = []subject.Subject{presumed}
		case sought.Kind == failure.Diff: // of an output, which may take its value from anywhere
			suspects = set.Providers
		}
		alreadyAsked := false
		if forced && i < len(picked) && !slices.ContainsFunc(suspects, isPresumed) {
			questions = append(questions, question{
				Matcher: sought, subject: presumed, asked: true, forced: true, named: true, number: i,
			})
			if !accused {
				continue
			}
			alreadyAsked = true
		}
		if len(suspects) == 0 {
			unplaced = append(unplaced, sought.Symptom)
		}
		for _, suspect := range upstream.suspectsOf(sought.Symptom, suspects, accused) {
			named := sp.Subject.Given() && isPresumed(suspect.subject)
			if named && alreadyAsked {
				continue
			}
			questions = append(questions, question{
				Matcher: sought, subject: suspect.subject, asked: i < len(picked) && (named || !sp.Subject.Given()),
				accused: suspect.accused, indirect: suspect.indirect, follows: suspect.follows, named: named, number: i,
			})
		}
	}

	// --bad, --good and --versions speak of one subject, so they too say which is meant.
	meant := func(q question) bool {
		v := start.Builds.Of(q.subject.Product).Version
		return (!sp.Start.Given() || isPresumed(q.subject)) && (v == nil || sp.Bounds.Allows(v))
	}
	slices.SortStableFunc(questions, func(a, b question) int {
		return cmp.Or(trueFirst(a.asked, b.asked), trueFirst(meant(a), meant(b)))
	})
	if sp.Start.Given() || sp.Bounds.Limited() {
		for i, q := range questions {
			questions[i].asked = q.asked && q.subject.Product == questions[0].subject.Product
		}
	}
	return questions, unplaced
}

// pointedAt returns the subjects that a symptom names. A module is among the subjects only if
// the user named it, and then answers for whatever its resources do, short of crashing.
func pointedAt(set subject.Set, s symptom.Symptom) []subject.Subject {
	if holding := set.Holding(s.Failure); len(holding) > 0 && s.Kind != failure.Crash {
		return holding
	}
	return set.PointedAt(s.Failure)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// aboutTheFiles matches the errors that Terraform finds with no provider's schema or values. It lists
// those, rather than the others, since nearly any error in an expression can come of what a provider returns.
var aboutTheFiles = lazyregexp.New(`^(?:Duplicate (?:(?:resource|data|ephemeral) "[^"]*" configuration|` +
	`variable declaration|(?:output|local value) definition|module call|` +
	`(?:provider|required providers|backend|import) configuration|required provider)|` +
	`Reference to undeclared (?:resource|input variable|local value|module)|No value for required variable|` +
	`Attribute redefined|Argument or block definition required|Unclosed configuration block|` +
	`Invalid (?:resource|variable|output|module instance) name|Invalid default value for variable|` +
	`Invalid type specification|Invalid combination of "count" and "for_each"|Variables not allowed|` +
	`Reference to "(?:count|each)" in (?:non-counted context|context without for_each))(?::|$| for )`)

func mayDependOnProvider(s symptom.Symptom) bool {
	return s.Kind != failure.Error || !s.Early || !aboutTheFiles.MatchString(s.Message)
}

// LeadSubject is the subject that a failed run is first searched on.
func LeadSubject(s Setting, start probe.Run) (subject.Subject, error) {
	picked := s.Spec.Rule.Pick(start.Seen)
	questions, _ := questionsOf(s.Spec, s.Subjects, start)
	if len(questions) > 0 && questions[0].asked {
		if !s.Spec.Subject.Given() && !slices.ContainsFunc(picked, mayDependOnProvider) {
			return subject.Subject{}, fmt.Errorf("the configuration has an error that no provider's release can "+
				"change:\n\n%s\n\nFix that, or give --core if another release of Terraform accepts it",
				placed(s, picked[0]))
		}
		return questions[0].subject, nil
	}
	f := picked[0]
	if f.Kind == failure.Error && (len(f.Addresses) == 0 || len(s.Subjects.Providers) == 0) {
		return subject.Subject{}, fmt.Errorf("the %s fails, but in no provider's resource, so this is probably not a "+
			"provider's fault:\n\n%s\n\nFix that, or search all the same with --provider NAME or --core",
			s.Spec.Command.Name(), placed(s, f))
	}
	return subject.Subject{}, fmt.Errorf("the failure does not point to one provider:\n\n%s\n\n"+
		"Choose one with --provider (%s), or give --core", placed(s, f), s.Subjects.Names())
}

// placed is a symptom's message with its first few locations, for an error that takes the place of a report.
func placed(s Setting, shown symptom.Symptom) string {
	f := publish.Failure(s.Journal, shown.Failure)
	return strings.Join(append([]string{f.Message}, wording.Locations(f.Locations)...), "\n")
}

// questionsAbout returns the questions that can be searched, at least one, and notes the symptoms that cannot.
func questionsAbout(s Setting, start probe.Run) ([]question, error) {
	lead, err := LeadSubject(s, start)
	if err != nil {
		return nil, err
	}
	questions, unplaced := questionsOf(s.Spec, s.Subjects, start)
	for _, other := range unplaced[:min(len(unplaced), maxFindings)] {
		s.Journal.Note("This points at no provider, and was not searched for: %s", other.Message)
	}
	return slices.DeleteFunc(questions, func(q question) bool {
		why := whyNotSearched(q.subject, start, s.Spec.Command)
		if why == "" || q.subject.Product == lead.Product {
			return false
		}
		if !q.indirect {
			s.Journal.Note("The run also fails in %s, which was not searched, as %s.", q.subject.Name, why)
		}
		return true
	}), nil
}

// whyNotSearched says what keeps a second subject from being searched, or returns "".
func whyNotSearched(other subject.Subject, start probe.Run, command trial.Command) string {
	switch {
	case start.Builds.Of(other.Product).Version == nil:
		return "it is your dev_overrides build"
	case !command.UpTo(start.Seen.Phase).Harmless():
		return "each run may change things: name it with --provider or --core to search it"
	}
	return ""
}
