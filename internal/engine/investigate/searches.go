package investigate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A symptomSearch is a question with the search that answers it.
type symptomSearch struct {
	question
	history *subjectHistory
	search  search.Search[symptom.Observation]

	// begun is set once the search has been run, and stopped says why it has no answer.
	begun   bool
	stopped error
	// lookedAgain holds the releases that have had their second look because of an outage.
	lookedAgain map[int]bool

	// first is set for the search that the progress is about. The others say when they begin.
	first                         bool
	introduced, narrowed, wavered sync.Once
}

// A subjectHistory is a subject's history, with the means to run it. The subject's searches share it.
type subjectHistory struct {
	subject.History
	setting Setting // whose prober is for the start
	start   probe.Run
	keys    []string
	walk    bisect.Search
	// main is set for the subject that the bounds apply to, and that the live strip shows.
	main bool
	// failedApplies holds the failure of each release that was tried as a pin for its plan, and failed to apply.
	failedApplies map[int]string
	// collided is set once runs have been seen to get in each other's way. All histories share it.
	collided *atomic.Bool
	// otherUnlisted is set on the main history if a second subject's releases could not be listed today.
	otherUnlisted error
}

// prepareSearches sets up a search for each question. A second subject whose releases cannot be listed gets a note instead.
func prepareSearches(
	ctx context.Context, s Setting, start probe.Run, ledger *probe.Ledger, questions []question,
) ([]*symptomSearch, error) {
	s.Prober = s.Prober.After(start)
	histories := map[trial.Product]*subjectHistory{}
	var searches []*symptomSearch
	var collided atomic.Bool
	for _, q := range questions {
		c, known := histories[q.subject.Product]
		if !known {
			var err error
			c, err = historyOf(ctx, s, start, q.subject, len(histories) == 0)
			if err != nil && len(histories) == 0 {
				return nil, err
			} else if err != nil {
				s.Journal.Note("%s %s, which was not searched: %v.", q.linkToSubject(), q.subject.Name, err)
				searches[0].history.noteUnlisted(err)
			}
			histories[q.subject.Product] = c
		}
		if c != nil {
			c.collided = &collided
			policy := PolicyFor(s, q.Symptom)
			policy.Controlled = true
			searches = append(searches, c.searchFor(q, ledger, policy, len(searches) == 0))
		}
	}
	linkRivals(searches)
	return searches, narrow(ctx, s, searches)
}

// linkToSubject begins a sentence about what a second subject has to do with the run.
func (q question) linkToSubject() string {
	if q.indirect {
		return "A planned change may follow from"
	}
	return "The run also fails in"
}

// PolicyFor says how runs may be made and weighed for a symptom.
func PolicyFor(s Setting, sought symptom.Symptom) search.Policy {
	return search.Policy{
		Repeat: s.Spec.Repeat, Racy: sought.DataRace(),
		MayCollide: sought.MayBeCollision(), MayBeHidden: s.Prober.CollisionMayPass(),
		// Tuning alters timing, on which a failure may depend, and how the schema is loaded.
		MayTune: s.Spec.Repeat == 0 && s.Spec.Command.Harmless() && !s.Spec.Command.Timed &&
			sought.Obstacle != trial.CannotLoad,
	}
}

func historyOf(ctx context.Context, s Setting, start probe.Run, tested subject.Subject, main bool) (*subjectHistory, error) {
	bounds := s.Spec.Bounds
	if !main {
		bounds = subject.Bounds{Prerelease: bounds.Prerelease}
	}
	h, err := hintedHistory(ctx, s, tested, start.Builds.Of(tested.Product).Version, bounds)
	if err != nil {
		return nil, err
	}
	c := &subjectHistory{History: h, setting: s, start: start, main: main, failedApplies: map[int]string{}}
	for i := range h.Releases {
		c.keys = append(c.keys, c.request(i).Builds.Key())
	}
	c.walk = h.Walk()
	c.walk.All = s.Spec.All
	c.walk.Jobs = s.Spec.Jobs
	c.walk.Soon = func(next []int) { s.Prober.Lab.Prefetch(ctx, c.Builds(next)) }
	if main {
		s.Journal.Releases(tested.Name, h.Names())
	}
	return c, nil
}

func (c *subjectHistory) request(i int) probe.Request {
	r := probe.Request{Label: c.Name(i), Subject: c.Subject.Product, Older: i < c.Start}
	r.Builds = c.start.Builds.With(c.Subject.At(c.Releases[i].Version))
	if !c.main {
		r.Label = c.Subject.Name + " " + r.Label
	}
	return r
}

func (c *subjectHistory) requestUnder(i int, conditions search.Conditions) probe.Request {
	request := c.request(i)
	request.Conditions = conditions
	// The last whole run of a good release is also the test of the pin, whose plan the report describes.
	request.ReadChanges = (conditions.Control || conditions.Confirming) && !conditions.Narrow && i != c.Start
	request.Reading = trial.IfHarmful
	return request
}

func (c *subjectHistory) try(ctx context.Context, i int, conditions search.Conditions) (probe.Entry, error) {
	request := c.requestUnder(i, conditions)
	if why := c.Releases[i].Unusable; why != "" {
		return notRun(request, trial.NoBuild, why), nil
	}
	prober := c.setting.Prober
	if asked := c.setting.Spec.Command; request.ReadChanges && c.onlyPlans() && asked.Harmless() {
		prober = prober.WithFullCommand(asked)
	}
	run, err := prober.Try(ctx, request)
	if errors.Is(err, release.ErrOutOfReach) {
		return notRun(request, trial.NotFetched, release.WhyOutOfReach(err)), nil
	}
	if missed, is := errors.AsType[*trial.NotFetchedError](err); is {
		return notRun(request, trial.NotFetched, missed.Error()), nil
	}
	if err == nil && conditions.Narrow && i != c.Start && mayComeOfTargeting(c.start.Seen, run.Seen) {
		conditions.Narrow = false
		conditions.Scope = ""
		return c.try(ctx, i, conditions)
	}
	return run.Entry(), err
}

// onlyPlans reports whether the search leaves out the apply that was asked for, as the failure is in the plan.
func (c *subjectHistory) onlyPlans() bool {
	return c.setting.Spec.Command.Applies() && !c.setting.Prober.Command.Applies()
}

// notRun is the ledger's entry for a release that there is no build of.
func notRun(request probe.Request, cause trial.Cause, why string) probe.Entry {
	return probe.Run{Request: request, Seen: symptom.Observation{Inconclusive: new(trial.Untestable(cause, why))}}.Entry()
}

// searchFor hands the search only methods of a pointer. There is a search for each
// changed resource, and a closure would give every one its own copy of what it uses.
func (c *subjectHistory) searchFor(asked question, ledger *probe.Ledger, policy search.Policy, first bool) *symptomSearch {
	q := &symptomSearch{question: asked, history: c, lookedAgain: map[int]bool{}, first: first}
	q.search = search.Search[symptom.Observation]{
		Ledger: ledger, Keys: c.keys, Walk: c.walk, Policy: policy, Judge: q.judge, Try: q.try, OnVerdict: c.showVerdict,
	}
	if first {
		c.setting.showVerdict(c.request(c.Start), q.Judge(c.start.Seen), c.start.Took)
	}
	return q
}

func (q *symptomSearch) judge(seen symptom.Observation) trial.Verdict { return q.Judge(seen) }

func (c *subjectHistory) showVerdict(i int, e search.Evidence) {
	c.setting.showVerdict(c.request(i), e.Tallies[c.keys[i]].Verdict, e.Tallies[c.keys[i]].Took)
}

// try runs a release, and first says what is new about the way in which the search goes on.
func (q *symptomSearch) try(ctx context.Context, i int, conditions search.Conditions) (probe.Entry, error) {
	c := q.history
	j := c.setting.Journal
	seeks := !conditions.Control && !conditions.Confirming && (!conditions.Narrow || i != c.Start)
	if !q.first && seeks {
		q.introduced.Do(func() { j.Say("Searching also for: %s", j.Reason(q.Judge(c.start.Seen))) })
	}
	if conditions.Narrow && seeks {
		q.narrowed.Do(func() {
			j.Say("Searching with %s alone, which fails alike; the good release at each end will be confirmed on the whole",
				words.List(conditions.Scope.Targets()))
		})
	}
	e := q.search.Evidence()
	if e.Collides || e.PassesAlone {
		c.makeRunsAlone()
	}
	conditions.Alone = conditions.Alone || c.collided.Load()
	if e.Intermittent && q.search.Policy.Repeat == 0 {
		q.wavered.Do(func() {
			j.Say("The failure is intermittent (seen in %d of %s), so a release must now pass %d times or more",
				e.Hits, words.Count(e.Hits+e.Misses, "run"), e.Repeats)
		})
	}
	return c.try(ctx, i, conditions)
}

// makeRunsAlone has every later run of every search wait for the others.
func (c *subjectHistory) makeRunsAlone() {
	already := c.collided.Swap(true)
	if !already && c.setting.Spec.Jobs > 1 {
		c.setting.Journal.Say("Two runs at once may get in each other's way, so the rest are made one at a time")
	}
}

// searchAll runs each search in turn, until there are as many findings as a report holds.
func searchAll(ctx context.Context, searches []*symptomSearch) error {
	spans := map[span]bool{}
	for _, q := range searches {
		if q.superseded() || !q.begun && len(spans) == maxFindings {
			continue
		}
		q.begun = true
		if q.stopped == nil {
			if err := q.stopOnOwnError(ctx, q.runSearch(ctx)); err != nil {
				return err
			}
		}
		spans[q.span()] = true
	}
	return nil
}

// runSearch searches for the symptom, and makes sure that no outage or collision is behind its
// answer. Each step may add a run that reopens the search, so it goes round until none does.
func (q *symptomSearch) runSearch(ctx context.Context) error {
	steps := []func(context.Context) error{q.tryCached, q.retryUnreached, q.confirmTransientEnds, q.search.ConfirmAlone}
	for next := 0; next < len(steps); {
		if err := q.search.Run(ctx); err != nil {
			return err
		}
		before := q.search.Ledger.Len()
		if err := steps[next](ctx); err != nil {
			return err
		}
		next++
		if q.search.Ledger.Len() > before {
			next = 0
		}
	}
	return q.mustBeReached(ctx)
}

// stopOnOwnError stops one search for an error that concerns it alone, and returns any other.
func (q *symptomSearch) stopOnOwnError(ctx context.Context, err error) error {
	changed, is := errors.AsType[*search.EnvironmentChanged](err)
	if is && changed.Now.Cause.Temporary() {
		err = q.unreached(changed.Now, changed.Candidate)
	}
	if _, unreached := errors.AsType[*UnreachedError](err); unreached {
		q.stopped = err
		return nil
	}
	if is {
		q.stopped = fmt.Errorf("the infrastructure or the environment changed during the search, so no release can be "+
			"blamed: %s %s %w. Run again once it is steady", q.subject.Name, q.history.Name(changed.Candidate), changed)
		return nil
	}
	if err != nil && !q.history.main && ctx.Err() == nil {
		q.stopped = &UnreachedError{trial.NotFetched, err.Error()}
		return nil
	}
	return err
}

// worldChanged reports whether that is why the search stopped.
func (q *symptomSearch) worldChanged() bool {
	_, changed := errors.AsType[*search.EnvironmentChanged](q.stopped)
	return changed
}
