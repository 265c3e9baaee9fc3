package session

import (
	"context"

	"github.com/tfbisect/tfbisect/internal/builds/changelog"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

// QuoteChangelogs adds to each finding what its subject's changelog mentions. The one that the user named, or else
// the one in repo, which may be nil, is that of the first finding's subject. No answer depends on any of them.
func (s Session) QuoteChangelogs(ctx context.Context, findings []*report.Report, repo changelog.Files) {
	named := s.Spec.Changelog
	if named == changelog.None || len(findings) == 0 {
		return
	}
	web := httpclient.New(s.Lab.CLIConfig.Env)
	defer web.Transport.CloseIdleConnections()
	lead := findings[0].Subject
	logs := map[string]*changelog.Log{}
	switch {
	case named != "":
		logs[lead] = changelog.At(named, web)
	case repo != nil:
		logs[lead] = changelog.In(repo)
	}
	for _, f := range findings {
		if logs[f.Subject] == nil && named == "" {
			logs[f.Subject] = s.publicChangelog(f.Subject, web)
		}
		if logs[f.Subject] == nil {
			continue
		}
		var err error
		f.Changelog, err = publish.Changelog(ctx, s.Journal, logs[f.Subject], f)
		if err != nil && named != "" {
			f.Notes = append(f.Notes, s.Journal.Mask("The changelog could not be quoted for "+err.Error()+"."))
		}
	}
}

// publicChangelog returns nil unless the subject is a provider that came from a public registry.
func (s Session) publicChangelog(address string, web *httpclient.Client) *changelog.Log {
	of, known := s.Subjects.Named(address)
	if !known || !of.Product.IsProvider() || !s.Lab.Catalog.FromPublicRegistry(of.Product.Provider) {
		return nil
	}
	return changelog.OnGitHub(of.Repository(), web)
}
