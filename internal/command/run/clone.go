package run

import (
	"context"

	"github.com/tfbisect/tfbisect/internal/builds/changelog"
	"github.com/tfbisect/tfbisect/internal/builds/commit"
	"github.com/tfbisect/tfbisect/internal/command/session"
)

// A clone is the repository that --repo names. files is nil until it has been opened.
type clone struct {
	session.Session
	files changelog.Files
}

func (c *clone) open(ctx context.Context, providerType string) (*commit.Repo, error) {
	scratch, err := c.Lab.Scratch("repo")
	if err != nil {
		return nil, err
	}
	repo, err := commit.Open(ctx, commit.Options{
		Source: c.Spec.Commits.Repo, BuildCommand: c.Spec.Commits.Build, ProviderType: providerType,
		Scratch: scratch, Cache: c.Cache(), Progress: func(line string) { c.Journal.Say("%s", line) },
	})
	if err == nil {
		c.files = repo.File
	}
	return repo, err
}
