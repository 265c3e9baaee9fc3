package shareable

import (
	"cmp"
	"errors"
	"maps"
	"slices"
)

// An Outcome is what the replay of a version showed.
type Outcome struct {
	// Alike is set if the version does all that the original does.
	Alike bool
	// Complaints are the errors and unanswered requests of one that does not. They often name what it lacks.
	Complaints string
}

// A Test replays a version.
type Test func(*Version) (Outcome, error)

// ErrUnsteady means that the test refused the recording even with all its values.
var ErrUnsteady = errors.New("the reduced recording did not fail alike in its last replay, so it was not written: " +
	"if the failure is intermittent, try again with --repeat")

// maxTests bounds a search. It is reached where a long text is needed word for word.
const maxTests = 150

// Search replaces as many pieces as the test allows, and returns a version that the test has accepted.
// If earlier is not nil, what it keeps stays.
func (inv *Inventory) Search(earlier *Version, test Test) (*Version, error) {
	s := search{inventory: inv, test: test, replaced: map[piece]bool{}}
	all := slices.DeleteFunc(slices.Clone(inv.pieces), func(p piece) bool {
		return inv.errorWords[p] || earlier != nil && earlier.kept[p]
	})
	outcome, err := s.replace(all)
	if err != nil {
		return nil, err
	}
	var failing []group
	if !outcome.Alike {
		// Halving would find every piece needed if the fault lay elsewhere.
		if control, err := s.replace(nil); err != nil || !control.Alike {
			return nil, cmp.Or(err, ErrUnsteady)
		}
		failing = []group{{all, outcome.Complaints}}
	}
	untried, err := s.narrow(failing)
	if err != nil {
		return nil, err
	}
	if earlier != nil {
		maps.Copy(untried, earlier.untried)
	}
	s.best.untried = untried
	return s.best, nil
}

type search struct {
	inventory *Inventory
	test      Test
	tests     int
	// best is the last version that passed, and replaced the pieces that it lacks.
	best     *Version
	replaced map[piece]bool
}

// A group is some pieces of which one at least is needed.
type group struct {
	pieces     []piece
	complaints string
}

// replace tries to do without some more pieces.
func (s *search) replace(more []piece) (Outcome, error) {
	replaced := maps.Clone(s.replaced)
	for _, p := range more {
		replaced[p] = true
	}
	kept := map[piece]bool{}
	for _, p := range s.inventory.pieces {
		kept[p] = !replaced[p]
	}
	v, err := s.inventory.version(kept)
	if err != nil {
		return Outcome{}, err
	}
	s.tests++
	outcome, err := s.test(v)
	if outcome.Alike {
		s.best = v
		s.replaced = replaced
	}
	return outcome, err
}

// narrow splits the groups down to single pieces, the largest first. It returns those that it did not get to.
func (s *search) narrow(failing []group) (untried map[piece]bool, err error) {
	for s.tests < maxTests {
		slices.SortStableFunc(failing, func(a, b group) int { return len(b.pieces) - len(a.pieces) })
		if len(failing) == 0 || len(failing[0].pieces) <= 1 {
			break
		}
		g := failing[0]
		failing = failing[1:]
		likely, unlikely := s.inventory.halve(g)
		outcome, err := s.replace(unlikely)
		if err != nil {
			return nil, err
		}
		if outcome.Alike { // so replacing the others too would repeat the test that failed
			failing = append(failing, group{likely, g.complaints})
			continue
		}
		failing = append(failing, group{unlikely, outcome.Complaints})
		if outcome, err = s.replace(likely); err != nil {
			return nil, err
		}
		if !outcome.Alike {
			failing = append(failing, group{likely, outcome.Complaints})
		}
	}
	untried = map[piece]bool{}
	for _, g := range failing {
		for _, p := range g.pieces {
			untried[p] = len(g.pieces) > 1
		}
	}
	return untried, nil
}

// halve parts the pieces that are more likely to be needed from the rest, by the first sign that tells any apart.
func (inv *Inventory) halve(g group) (likely, unlikely []piece) {
	named := map[piece]bool{}
	for _, p := range wordsOf(g.complaints) {
		named[p] = true
	}
	for _, isLikely := range []func(piece) bool{
		func(p piece) bool { return inv.vocabulary.has(p.text) || inv.isProvidersOwn(p) || named[p] },
		func(p piece) bool { return named[p] },
		inv.isProvidersOwn,
		func(p piece) bool { return inv.sources[p][matched] || inv.sources[p][input] },
	} {
		unlikely = slices.DeleteFunc(slices.Clone(g.pieces), isLikely)
		if 0 < len(unlikely) && len(unlikely) < len(g.pieces) {
			return slices.DeleteFunc(slices.Clone(g.pieces), func(p piece) bool { return !isLikely(p) }), unlikely
		}
	}
	half := len(g.pieces) / 2
	return g.pieces[:half], g.pieces[half:]
}
