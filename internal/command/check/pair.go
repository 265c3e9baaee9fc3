package check

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A pair names the two builds of a check, before it is known which provider they are of.
type pair struct {
	candidate, baseline *version.Version
	local               string // the candidate's path, if it is no release
}

// builds are a pair, once it is known which provider it is of.
type builds struct {
	provider            subject.Subject
	candidate, baseline trial.Build
}

// buildsIn resolves the pair for a case. documented is the provider that the case is an example of, or "".
func (p pair) buildsIn(ctx context.Context, s session.Session, documented string) (b builds, err error) {
	if b.provider, err = p.subjectIn(ctx, s, documented); err != nil {
		return b, err
	}
	if b.candidate, err = p.candidateOf(ctx, s.Lab, b.provider); err != nil {
		return b, err
	}
	b.baseline, err = p.baselineOf(ctx, s, b.provider)
	return b, err
}

// subjectIn finds the provider of a case that the candidate is a build of.
func (p pair) subjectIn(ctx context.Context, s session.Session, documented string) (subject.Subject, error) {
	if name := s.Spec.Subject.Provider; name != "" {
		return s.Subjects.Find(name)
	}
	// Another provider of an example may have a release with the candidate's number.
	if documented != "" && !disk.IsDir(p.local) && subject.TypeIn(filepath.Base(p.local)) == "" {
		found, err := s.Subjects.Find(documented)
		if err != nil {
			err = fmt.Errorf("it does not use %s, the provider that most of the examples use", documented)
		}
		return found, err
	}
	found, only := s.Subjects.Only(func(provider subject.Subject) bool {
		if disk.IsDir(p.local) {
			return release.ExecutableIn(p.local, provider.Product.Provider) != ""
		}
		if named := subject.TypeIn(filepath.Base(p.local)); named != "" {
			return named == provider.Product.Provider.Type
		}
		return len(s.Subjects.Providers) == 1 || p.candidate == nil || provider.MustHave(ctx, p.candidate) == nil
	})
	if !only {
		return found, errors.New("the candidate does not fit exactly one of this case's providers: " +
			"give --provider, or set provider in its tfbisect.hcl")
	}
	return found, nil
}

func (p pair) candidateOf(ctx context.Context, l *lab.Lab, provider subject.Subject) (trial.Build, error) {
	if p.local == "" {
		return provider.At(p.candidate), provider.MustHave(ctx, p.candidate)
	}
	path, err := placeBuild(l, p.local, provider)
	return provider.Local("candidate", path), err
}

func (p pair) baselineOf(ctx context.Context, s session.Session, provider subject.Subject) (trial.Build, error) {
	if p.baseline != nil {
		return provider.At(p.baseline), provider.MustHave(ctx, p.baseline)
	}
	if p.candidate == nil { // else the list has the candidate, and so the release before it
		if err := s.NewestUnknown(ctx, provider); err != nil {
			return trial.Build{}, fmt.Errorf("%w: give --baseline", err)
		}
	}
	v, err := provider.Newest(ctx, func(v *version.Version) bool {
		return v.Prerelease() == "" && (p.candidate == nil || release.Compare(v, p.candidate) < 0)
	})
	if err == nil && v == nil {
		err = fmt.Errorf("%s has no release before the candidate: give --baseline", provider.Name)
	}
	return provider.At(v), err
}

// placeBuild returns a path under which Terraform finds a local build, and no other.
func placeBuild(l *lab.Lab, path string, provider subject.Subject) (string, error) {
	prefix := "terraform-provider-" + provider.Product.Provider.Type
	if disk.IsDir(path) {
		if found := release.ExecutableIn(path, provider.Product.Provider); found != "" {
			return found, nil
		}
		return "", fmt.Errorf("%s holds no file named %s: give the build's own path", path, prefix)
	}
	if release.ExecutableIn(filepath.Dir(path), provider.Product.Provider) == path {
		return path, nil
	}
	name := filepath.Base(path)
	if !strings.HasPrefix(name, prefix+"_") {
		name = prefix + filepath.Ext(name)
	}
	dir, err := l.Scratch("candidate")
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, name), launch.Link(path, filepath.Join(dir, name))
}
