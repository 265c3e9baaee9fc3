package commit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// A Commit is where a boundary lies in the history.
type Commit struct {
	Hash, Subject, URL string
	// Candidates are earlier commits that could not be tested, oldest first. Any of them may be the one instead.
	Candidates []Commit
	// Branch is set if the commit is on that branch and in no release yet.
	Branch string
}

// unanswered is a sentence that says why the history cannot name a commit. It
// travels as an error inside this package and leaves it as a note.
type unanswered string

func (u unanswered) Error() string { return string(u) }

// Boundary finds the commit between two releases at which the failure starts or
// stops. Exactly one of them must be bad. Without a commit, the note says why;
// with one, it is empty or says how far the answer can be trusted.
func (r *Repo) Boundary(
	ctx context.Context, older, newer End, probe Probe,
) (found *Commit, note string, err error) {
	if (older.Verdict == bisect.Bad) == (newer.Verdict == bisect.Bad) {
		return nil, "", fmt.Errorf("no boundary lies between %s (%s) and %s (%s)", older.Version, older.Verdict,
			newer.Version, newer.Verdict)
	}
	s := r.newSearch(older.Verdict, newer.Verdict, probe)
	return s.conclude(s.betweenReleases(ctx, older, newer))
}

// Unreleased looks on the default branch for the commit that fixes the failure
// of the release lastBad. The note is as for Boundary.
func (r *Repo) Unreleased(
	ctx context.Context, lastBad string, probe Probe,
) (found *Commit, note string, err error) {
	s := r.newSearch(bisect.Bad, bisect.Good, probe)
	return s.conclude(s.afterRelease(ctx, lastBad))
}

func (s *search) conclude(found *Commit, err error) (*Commit, string, error) {
	if why, ok := errors.AsType[unanswered](err); ok {
		return nil, string(why), nil
	}
	if err != nil {
		return nil, "", err
	}
	return found, strings.Join(s.notes, " "), nil
}

func (s *search) betweenReleases(ctx context.Context, older, newer End) (*Commit, error) {
	fromTag, from, err := s.tag(ctx, older.Version)
	if err != nil {
		return nil, err
	}
	toTag, to, err := s.tag(ctx, newer.Version)
	if err != nil {
		return nil, err
	}
	if err := s.checkTag(ctx, fromTag, from, older.Verdict); err != nil {
		return nil, err
	}
	if err := s.checkTag(ctx, toTag, to, newer.Verdict); err != nil {
		return nil, err
	}
	return s.fromFork(ctx, fromTag, from, toTag, to)
}

func (s *search) afterRelease(ctx context.Context, lastBad string) (*Commit, error) {
	tag, from, err := s.tag(ctx, lastBad)
	if err != nil {
		return nil, err
	}
	branch, tip, err := s.defaultBranch(ctx)
	if err != nil {
		return nil, err
	}
	if base, err := s.mergeBase(ctx, from, tip); err != nil {
		return nil, err
	} else if base == tip {
		return nil, unanswered(fmt.Sprintf("Branch %s has no commits after %s, so it holds no fix.", branch, tag))
	}
	// The tag comes first: a tip that fails or works says nothing if builds from
	// source do not show the failure as releases do.
	if err := s.checkTag(ctx, tag, from, bisect.Bad); err != nil {
		return nil, err
	}
	if verdict, err := s.verdict(ctx, tip); err != nil {
		return nil, err
	} else if verdict != bisect.Good {
		return nil, unanswered(fmt.Sprintf("No fix was found on %s: its newest commit, %s, %s.",
			branch, short(tip), s.behaviour(tip)))
	}
	found, err := s.fromFork(ctx, tag, from, branch, tip)
	if err != nil {
		return nil, err
	}
	found.Branch = branch
	tagged, err := s.git(ctx, "for-each-ref", "--count=1", "--sort=version:refname", "--format=%(refname:lstrip=2)",
		"--contains", found.Hash, "refs/tags")
	if tagged != "" {
		s.notef("Tag %s contains commit %s, but was not among the releases searched.", tagged, short(found.Hash))
	}
	return found, err
}

func (s *search) checkTag(ctx context.Context, tag, hash string, released bisect.Verdict) error {
	verdict, err := s.verdict(ctx, hash)
	switch {
	case err != nil || verdict == released:
		return err
	case verdict == "":
		return unanswered(fmt.Sprintf("Tag %s %s, so no commit was looked for; "+
			"--build sets the command that builds it.", tag, s.behaviour(hash)))
	}
	return unanswered(fmt.Sprintf(
		"A build of tag %s %s, but the release %s, so no commit was looked for; "+
			"if releases are built another way, give that command with --build.",
		tag, behaviours[verdict], behaviours[released]))
}

// fromFork searches from the last commit that both ends share. That is the older
// end itself unless it was released from a branch of its own.
func (s *search) fromFork(ctx context.Context, fromName, from, toName, to string) (*Commit, error) {
	base, err := s.mergeBase(ctx, from, to)
	if err != nil {
		return nil, err
	}
	if base == "" {
		return nil, unanswered(fmt.Sprintf(
			"%s and %s share no history in this repository; if it is a shallow clone, run git fetch --unshallow in it.",
			fromName, toName))
	}
	if side, err := s.side(ctx, base); err != nil {
		return nil, err
	} else if side != before {
		return nil, unanswered(fmt.Sprintf(
			"No commit is named because %s does not descend from %s, as happens with backports, "+
				"and the last commit they share, %s, %s, unlike %s.",
			toName, fromName, short(base), s.behaviour(base), fromName))
	}
	line, err := s.line(ctx, base, to)
	if err != nil {
		return nil, err
	}
	return s.along(ctx, line)
}

var behaviours = map[bisect.Verdict]string{
	bisect.Bad:        "shows the failure",
	bisect.Good:       "works",
	bisect.Different:  "fails in another way",
	bisect.Untestable: "cannot run this configuration",
}

// behaviour puts into words what a commit that has been tried did.
func (s *search) behaviour(hash string) string {
	if broken := s.broken[hash]; broken != nil {
		return fmt.Sprintf("does not build (%s)", broken)
	}
	return behaviours[s.verdicts[hash]]
}
