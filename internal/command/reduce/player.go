package reduce

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/command/reduce/shareable"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A player replays versions of a draft, each from its own file and in a lab of its own, as its reader will.
type player struct {
	*draft
	env     session.Env
	replays int
	// accepted is the file of the last version that passed.
	accepted string
	// message is how that one failed.
	message string
	// spoke is when the user last heard of the replays.
	spoke time.Time
}

const longestSilence = 30 * time.Second

// makeUp returns the version with the fewest real values. The start release alone
// settles most of them, and the edges are only run to find what they need besides.
func (p *player) makeUp(ctx context.Context) (*shareable.Version, error) {
	inventory, err := p.survey(ctx)
	if err != nil {
		return nil, err
	}
	p.Journal.Say("Making up %s, and replaying to see which are needed", words.Count(inventory.Len(), "value"))
	p.spoke = time.Now()
	version, err := inventory.Search(nil, func(v *shareable.Version) (shareable.Outcome, error) {
		return p.play(ctx, v, p.evidence.Tuned, nil)
	})
	if err != nil || !p.evidence.Tuned && len(p.edges) == 0 {
		return version, err
	}
	edges := slices.Clone(p.edges) // which compare reorders
	return inventory.Search(version, func(v *shareable.Version) (shareable.Outcome, error) {
		return p.play(ctx, v, false, edges)
	})
}

// play packs a version, and replays that file on the start release and on edges.
func (p *player) play(
	ctx context.Context, v *shareable.Version, tuned bool, edges []edge,
) (outcome shareable.Outcome, err error) {
	if time.Since(p.spoke) > longestSilence {
		p.Journal.Say("Still making up values, after %s", words.Count(p.replays, "replay"))
		p.spoke = time.Now()
	}
	dir, err := p.Lab.Scratch("packed")
	if err != nil {
		return outcome, err
	}
	file := filepath.Join(dir, "example"+recording.Extension)
	defer func() {
		if outcome.Alike {
			p.accepted = file
		} else {
			_ = os.RemoveAll(dir) // closing the lab removes what this cannot
		}
	}()
	if err := v.Write(file, dir); err != nil {
		return outcome, err
	}
	pending, err := session.Prepare(p.optionsFor(file))
	if err != nil {
		return refused(ctx, err)
	}
	env := p.env
	env.Display = nil // its notes have all been given
	s, err := pending.Open(ctx, env, env.NewJournal(""))
	if err != nil {
		return refused(ctx, err)
	}
	defer s.Close()
	s.Lab.Input.Seal.ShowLike(p.Lab.Input.Seal) // the version may have lost a random_password
	return p.compare(ctx, s.Prober, v, tuned, edges)
}

// optionsFor asks the same question of a reduced recording, which holds its own command and variables.
func (p *player) optionsFor(file string) session.Options {
	o := session.Options{Path: file, Request: p.Spec.Request, Builds: p.Options().Builds}
	o.Request.Values = spec.Values{}
	o.Request.Action = spec.Action{NoRefresh: o.Request.Action.NoRefresh}
	if p.Spec.Command.Replan {
		o.Request.Action.Name = tfcmd.Apply
	}
	for _, provider := range p.manifest.Providers { // the user has agreed to each already
		o.Builds.Trusted = append(slices.Clip(o.Builds.Trusted), provider.Address)
	}
	return o
}

// refused is the outcome of a version that cannot be opened, as a made-up value may have broken its configuration.
func refused(ctx context.Context, err error) (shareable.Outcome, error) {
	return shareable.Outcome{Complaints: err.Error()}, ctx.Err()
}

// compare holds a version's runs against the draft's.
func (p *player) compare(
	ctx context.Context, prober probe.Prober, v *shareable.Version, tuned bool, edges []edge,
) (shareable.Outcome, error) {
	shows := func(seen symptom.Observation) bool { return p.shows(restored(seen, v.Restore)) }
	again := func(before probe.Run, prober probe.Prober) (probe.Run, error) {
		if prober.Timeout == 0 { // a provider may wait without end for a status that is now made up
			prober.Timeout = max(30*time.Second, 5*before.Took)
		}
		request := before.Request
		request.Config = nil
		request.Tuned = tuned
		runs, err := prober.Until(ctx, request, p.evidence.Repeats, shows)
		p.replays += len(runs)
		return runs[len(runs)-1], err
	}

	first, err := again(p.first, prober.After(p.first))
	// A failure that follows an unanswered request may look the same and have another cause.
	if err != nil || !shows(first.Seen) || misses(first) > misses(p.first) {
		return shareable.Outcome{Complaints: complaints(first.Seen, v)}, err
	}
	sought := symptom.MatchersFor(restored(first.Seen, v.Restore), p.sought.Symptom)[0]
	for i, e := range edges {
		run, err := again(e.run, prober.After(first))
		if err != nil || sought.Judge(restored(run.Seen, v.Restore)).Is != e.verdict {
			edges[0], edges[i] = edges[i], edges[0] // it is the likeliest to refuse the next version too
			return shareable.Outcome{Complaints: complaints(run.Seen, v)}, err
		}
	}
	p.message = p.sought.Message // a change has none of its own in a run
	for i, s := range restored(first.Seen, v.Restore).Failures {
		if s.Is(p.sought.Symptom) {
			p.message = first.Seen.Failures[i].Message
		}
	}
	return shareable.Outcome{Alike: true}, nil
}

func misses(run probe.Run) int {
	if run.Seen.Replay == nil {
		return 0
	}
	return len(run.Seen.Replay.Misses)
}

// complaints names the values that an error objects to, and the real ones that a request asks for in vain.
func complaints(seen symptom.Observation, v *shareable.Version) string {
	if seen.Replay != nil && len(seen.Replay.Misses) > 0 {
		return seen.Replay.Misses[0].Request
	}
	var text []string
	for _, s := range seen.Failures {
		text = append(text, v.Restore(s.Message))
	}
	return strings.Join(text, "\n")
}
