package investigate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// offending picks the changes that count under --fail-on.
func (s *session) offending(changes []runner.Change) []runner.Change {
	return slices.DeleteFunc(s.providersDoing(changes), func(c runner.Change) bool {
		return s.FailOn == failOnReplace && c.Action != runner.Replace
	})
}

// providersDoing leaves out the changes that the configuration asks for, and
// those that only the sandbox's path brings about.
func (s *session) providersDoing(changes []runner.Change) []runner.Change {
	inState := map[string]bool{}
	for _, address := range s.snapshot.Resources() {
		inState[address] = true
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c runner.Change) bool {
		moved := s.PathBound[c.Address]
		onlyMoved := len(moved) > 0 && !slices.ContainsFunc(c.Attributes(), func(name string) bool { return !slices.Contains(moved, name) })
		return c.Asked || onlyMoved || c.Action == runner.Import || c.Action == runner.Create && !inState[c.Address]
	})
}

var actionWords = map[runner.Action]string{
	runner.Replace: "must be replaced", runner.Update: "will be updated in place", runner.Create: "will be created",
	runner.Delete: "will be destroyed", runner.Import: "will be imported",
}

func describeChanges(changes []runner.Change) string {
	var parts []string
	for _, c := range changes {
		part := c.Address + " " + actionWords[c.Action]
		if len(c.Values) > 0 {
			part += " (" + strings.Join(c.Attributes(), ", ") + ")"
		}
		parts = append(parts, part)
	}
	return listOrNone(parts)
}

func diffFailure(changes []runner.Change) *failure.Failure {
	if len(changes) == 0 {
		return nil
	}
	f := &failure.Failure{Kind: failure.Diff, Message: describeChanges(changes)}
	for _, c := range changes {
		f.Addresses = append(f.Addresses, c.Address)
	}
	return f
}

// judgeDiff compares the addresses that a plan changes with those at the start release.
func (s *session) judgeDiff(got *failure.Failure) (bisect.Verdict, string) {
	switch len(intersect(s.Want.Addresses, got.Addresses)) {
	case len(s.Want.Addresses):
		return bisect.Bad, got.Message
	case 0:
		return bisect.Good, "leaves " + listOrNone(s.Want.Addresses) + " alone, though " + got.Message
	}
	return bisect.Different, "only " + got.Message
}

func intersect(a, b []string) []string {
	inB := map[string]bool{}
	for _, x := range b {
		inB[x] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(x string) bool { return !inB[x] })
}

// dropConstantChanges stops counting the changes that every release tested plans,
// if the start release plans others too. It reports whether it did.
func (s *session) dropConstantChanges() bool {
	if s.Want.Kind != failure.Diff {
		return false
	}
	constant := s.Want.Addresses
	for _, t := range s.Tallies {
		if t.Diff != nil {
			constant = intersect(constant, t.Diff.Addresses)
		} else if t.Verdict == bisect.Good {
			return false
		}
	}
	if len(constant) == 0 || len(constant) == len(s.Want.Addresses) {
		return false
	}
	s.note("Every release tested plans a change to %s, so that was not counted.", listOrNone(constant))
	s.Want.Addresses = slices.DeleteFunc(slices.Clone(s.Want.Addresses), func(a string) bool { return slices.Contains(constant, a) })
	s.Want.Message = "the plan wants to " + s.FailOn + " " + listOrNone(s.Want.Addresses)
	for _, t := range s.Tallies {
		if t.Diff != nil {
			t.Verdict, t.Reason = s.judgeDiff(t.Diff)
		}
	}
	return true
}

// findPathBound learns which planned values depend on where the configuration
// lies, by planning in two places. Such a value differs from the state's in any
// sandbox, whatever the release.
func (s *session) findPathBound(ctx context.Context, t target) error {
	if !s.snapshot.UsesCwd || s.PathBound != nil {
		return nil
	}
	first, err := s.attempt(ctx, t, mode{changes: true})
	if err != nil || len(first.changes) == 0 {
		return err
	}
	// The sandbox just used is the next to be handed out: hold it to get another.
	held, err := s.snapshot.Sandbox()
	if err != nil {
		return err
	}
	second, err := s.attempt(ctx, t, mode{changes: true})
	if err = errors.Join(err, held.Close()); err != nil {
		return err
	}
	elsewhere := map[string]runner.Change{}
	for _, c := range second.changes {
		elsewhere[c.Address] = c
	}
	s.PathBound = map[string][]string{}
	for _, c := range first.changes {
		for name, value := range c.Values {
			if other, ok := elsewhere[c.Address].Values[name]; ok && other != value && c.Action != runner.Create {
				s.PathBound[c.Address] = append(s.PathBound[c.Address], name)
			}
		}
	}
	if len(s.PathBound) > 0 {
		s.note("Some values of %s depend on the configuration's path, which differs in a sandbox. Changes to those values were not counted.",
			listOrNone(slices.Sorted(maps.Keys(s.PathBound))))
	}
	return nil
}
