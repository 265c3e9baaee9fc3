package check

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/command/check/example"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// rewritten returns the copy in which an example runs on its own. Any other case is left
// unchanged, and so is one that cannot be read, as running it says what is wrong.
func (r *caseRun) rewritten(schema *tfjson.ProviderSchema) example.Copy {
	file, err := casefile.Read(r.dir)
	if err != nil || !r.isExample {
		return example.Copy{}
	}
	request := file.Override(r.options.Shared.Request)
	built := subject.TypeIn(filepath.Base(r.options.Candidate.Path))
	provider := cmp.Or(request.Subject.Provider, built, r.documented)
	given, err := givenVariables(r.dir, request.Variables())
	if err != nil || provider == "" {
		return example.Copy{}
	}
	changed, _ := example.Rewrite(example.Options{
		Dir: r.dir, Only: r.files(), Provider: path.Base(provider), Schema: schema,
		Given: func(name string) bool {
			_, inEnvironment := os.LookupEnv("TF_VAR_" + name)
			return inEnvironment || slices.Contains(given, name)
		},
	})
	return changed
}

// givenVariables names those that are set by a directory's variable files, or by options.
func givenVariables(dir string, options []workspace.Var) (names []string, err error) {
	automatic, err := tflang.AutoVarFiles(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range automatic {
		options = append(options, workspace.Var{File: filepath.Join(dir, name)})
	}
	for _, option := range options {
		if name, _, isAssignment := strings.Cut(option.Assignment, "="); isAssignment {
			names = append(names, name)
			continue
		}
		file, err := tflang.ReadVarFile(option.File)
		if err != nil {
			return nil, err
		}
		names = slices.AppendSeq(names, maps.Keys(file.Values))
	}
	return names, nil
}

// typeStandIns rewrites the example once more, with the types that the candidate's schema asks for.
// It takes a copy that loads to read that schema.
func (r *caseRun) typeStandIns(ctx context.Context) error {
	if len(r.changes.StandIns) == 0 {
		return nil
	}
	draft := *r
	draft.journal = r.env.NewJournal(r.name + ": ")
	return draft.inCopy(func() error {
		c, _, err := draft.open(ctx)
		if err == nil {
			defer c.Close()
			r.changes = r.rewritten(r.tally.schemaIn(ctx, c))
		}
		return nil // the run itself meets the same error
	})
}

// othersMayBeInTheWay reports whether an example that has no clear result might have one without its other
// providers. Whatever the candidate itself has shown must not be lost to a second try. isOwn says if a failure is its.
func othersMayBeInTheWay(s report.Status, before, now symptom.Observation, isOwn func(failure.Failure) bool) bool {
	shownByCandidate := func(f symptom.Symptom) bool { return !f.Early && isOwn(f.Failure) }
	return (s == report.Untestable || s == report.StillFailing) &&
		!slices.ContainsFunc(now.Failures, shownByCandidate) && (!now.Outlasted || before.Outlasted)
}

// inCopy returns what a status is worth, given that it is that of a changed copy.
// reached is what the candidate has got to, of its own blocks. targeted is set if only some were asked for.
func (s status) inCopy(changes example.Copy, reached reach, targeted bool) status {
	madeUp := len(changes.StandIns) > 0
	isCandidates := func(f symptom.Symptom) bool { return f.Accuses() || !isAboutStandIn(f, changes) }
	missed := slices.DeleteFunc(slices.Clone(changes.Blocks), func(address string) bool { return reached[address] > unreached })
	switch s.Status {
	case report.Regressed:
		if own := slices.IndexFunc(s.symptoms, isCandidates); own < 0 {
			return because(report.Untestable, "only the candidate rejects a stand-in value, and may be right to: ", s.symptoms)
		}
	case report.StillFailing:
		if madeUp && !slices.ContainsFunc(s.symptoms, symptom.Symptom.Accuses) {
			return because(report.Untestable, "both builds fail, perhaps for a stand-in value: ", s.symptoms)
		}
	case report.Passing, report.Fixed:
		if madeUp && len(missed) > 0 && !targeted {
			return status{Status: report.Untestable, reason: "with stand-in values it does not reach " + words.List(missed)}
		}
		if len(reached) == 0 && !changes.CallsFunction {
			return status{Status: report.Untestable, reason: "its copy reaches none of the provider's resources"}
		}
	}
	return s
}

func isAboutStandIn(f symptom.Symptom, changes example.Copy) bool {
	return changes.QuotesStandIn(f.Message) || slices.ContainsFunc(f.Locations, func(at failure.Location) bool {
		return changes.TakesStandIn(at.File, at.Line)
	})
}
