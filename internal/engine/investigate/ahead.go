package investigate

import (
	"context"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// workAhead begins the downloads and the runs that any search from the first run needs.
func (o firstRun) workAhead(ctx context.Context, s Setting) {
	if o.noSubject || o.Subject == trial.CLI && !s.Spec.Subject.CLI {
		return // Terraform is the subject only if it turns out to crash
	}
	h, err := hintedHistory(ctx, s, o.suspects[0], o.Builds.Of(o.Subject).Version, s.Spec.Bounds)
	if err != nil {
		return // the search will say what is wrong
	}
	s.Prober.Lab.Prefetch(ctx, h.FirstNeeded())
	// A large configuration is searched by its failing resources, which are not known yet.
	policy := PolicyFor(s, symptom.Symptom{})
	if s.Prober.HeadStart != nil && policy.MayTune && !policy.MayBeHidden && s.Resources < largeFrom {
		s.Prober.RunAhead(ctx, s.Spec.Jobs-1, o.firstRequests(s, h))
	}
}

// firstRequests are those of a search's first probes whose builds are at hand.
func (o firstRun) firstRequests(s Setting, h subject.History) (requests []probe.Request) {
	c := &subjectHistory{History: h, setting: s, start: probe.Run{Request: o.Request}, main: true}
	for _, i := range h.FirstAtHand() {
		requests = append(requests, c.requestUnder(i, search.Conditions{Tuned: true}))
	}
	return requests
}
