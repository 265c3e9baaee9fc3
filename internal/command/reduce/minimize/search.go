package minimize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A pass offers things to take out of one configuration. Their names need only be stable enough
// to order the attempts of a later round.
type pass struct {
	names []string
	// without takes out the things at those indexes. It returns nil if that leaves no valid configuration.
	without func(picked []int) *config
}

func pick[T any](all []T, indexes []int) []T {
	out := make([]T, len(indexes))
	for i, index := range indexes {
		out[i] = all[index]
	}
	return out
}

type search struct {
	best     *config
	attempts int
	// verdicts holds the answer for every tree that was tried.
	verdicts map[[32]byte]bool
	// needed names what could not be taken out alone. It would spoil any chunk, so it is retried alone.
	needed map[string]bool
}

func (s *search) run(ctx context.Context) error {
	if err := s.start(ctx); err != nil {
		return err
	}
	for {
		before := s.best
		for _, step := range []func(context.Context) error{
			s.removing((*config).spareFiles),
			s.removing((*config).calls),
			s.removing((*config).effects),
			s.removing((*config).unused),
			s.removing((*config).spareState),
			s.byDepth((*config).parts),
			s.removing((*config).unused),
			func(ctx context.Context) error { return s.shrink(ctx, s.best.inlining()) },
			s.byDepth((*config).elements),
		} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		if s.best == before {
			return nil
		}
	}
}

// start finds a first configuration that fails: the guess if it does, else all of it.
func (s *search) start(ctx context.Context) error {
	for _, c := range []*config{s.best.guess(), s.best} {
		fails, err := s.try(ctx, []*config{c})
		if err != nil || fails[0] {
			return err
		}
	}
	return errors.New("the configuration no longer fails the same way once it is copied with its versions pinned " +
		"and its variable values written in; if the failure comes and goes, raise --repeat")
}

// refuseEmpty returns ErrEmpty if no block and no state is left. A provider can fail as it loads, so its requirement
// alone is an example, but only once the failure has been seen to go with it.
func (s *search) refuseEmpty(ctx context.Context) error {
	if len(s.best.blocks) > 0 || len(s.best.state) > 0 {
		return nil
	}
	if len(s.best.providers) == 0 || ctx.Err() != nil {
		return ErrEmpty
	}
	empty := s.best.withBlocks(nil)
	empty.providers = nil
	s.attempts++
	fails, err := attempt(ctx, empty.in, empty.render())
	if err == nil && fails {
		return ErrEmpty
	}
	return err
}

func (s *search) removing(list func(*config) []string) func(context.Context) error {
	return func(ctx context.Context) error {
		base := s.best
		names := list(base)
		return s.shrink(ctx, pass{names, func(picked []int) *config { return base.without(pick(names, picked)) }})
	}
}

func (s *search) byDepth(at func(*config, int) (p pass, deeper bool)) func(context.Context) error {
	return func(ctx context.Context) error {
		for depth := 0; ; depth++ {
			p, deeper := at(s.best, depth)
			if err := s.shrink(ctx, p); err != nil || !deeper {
				return err
			}
		}
	}
}

// shrink tries to take out everything at once, and halves each chunk that cannot go.
func (s *search) shrink(ctx context.Context, p pass) error {
	var gone, fresh []int
	var queue [][]int
	for i, name := range p.names {
		if s.needed[name] {
			queue = append(queue, []int{i})
		} else {
			fresh = append(fresh, i)
		}
	}
	if len(fresh) > 0 {
		queue = slices.Insert(queue, 0, fresh)
	}
	for len(queue) > 0 {
		batch := queue[:min(len(queue), s.best.in.Jobs)]
		candidates := make([]*config, len(batch))
		for i, chunk := range batch {
			if c := p.without(slices.Concat(gone, chunk)); c != nil && c.mayReplace(s.best) {
				candidates[i] = c
			}
		}
		fails, err := s.try(ctx, candidates)
		if err != nil {
			return err
		}
		winner := slices.Index(fails, true)
		var again []int
		var halves [][]int
		for i, chunk := range batch {
			switch {
			case i == winner:
				gone = append(gone, chunk...)
			case fails[i]:
				// It could go beside the winner's chunk, which does not show that both can.
				again = append(again, chunk...)
			case len(chunk) == 1:
				s.needed[p.names[chunk[0]]] = true
			default:
				halves = append(halves, chunk[:len(chunk)/2], chunk[len(chunk)/2:])
			}
		}
		queue = slices.Concat(halves, queue[len(batch):])
		if len(again) > 0 {
			queue = slices.Insert(queue, 0, again)
		}
	}
	return ctx.Err()
}

// try runs the candidates side by side and makes the first that fails the best. A nil candidate does not fail.
func (s *search) try(ctx context.Context, candidates []*config) ([]bool, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	fails := make([]bool, len(candidates))
	trees := make([]*tree, len(candidates))
	group, running := errgroup.WithContext(ctx)
	for i, c := range candidates {
		if c == nil {
			continue
		}
		trees[i] = c.render()
		var known bool
		fails[i], known = s.verdicts[trees[i].sum]
		if known {
			continue
		}
		s.attempts++
		group.Go(func() error {
			same, err := attempt(running, c.in, trees[i])
			fails[i] = same && err == nil
			return err
		})
	}
	err := group.Wait()
	if i := slices.Index(fails, true); i >= 0 && trees[i].sum != s.best.render().sum {
		s.best = candidates[i]
		s.best.in.Progress(fmt.Sprintf("%s after attempt %d", words.Count(trees[i].lines, "line"), s.attempts))
	}
	for i, t := range trees {
		if t != nil {
			s.verdicts[t.sum] = fails[i]
		}
	}
	if err == nil {
		err = ctx.Err()
	}
	return fails, err
}

func attempt(ctx context.Context, in Input, t *tree) (bool, error) {
	dir, err := os.MkdirTemp(in.Scratch, "attempt-")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	varFiles, err := t.writeWithheld(dir)
	if err != nil {
		return false, err
	}
	top := filepath.Join(dir, "example")
	if err := t.write(top); err != nil {
		return false, err
	}
	return in.Try(ctx, filepath.Join(top, filepath.FromSlash(t.root)), varFiles)
}
