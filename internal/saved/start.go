package saved

import (
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/subject"
	"github.com/tfbisect/tfbisect/internal/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A start is the stored form of the run that showed the symptoms.
type start struct {
	Label   string `json:"label"`
	Subject string `json:"subject"`
	// Releases holds the version of each build that is a release. The others are the user's own.
	Releases map[string]*version.Version `json:"releases"`
	Seen     symptom.Observation         `json:"seen"`
	Took     time.Duration               `json:"took"`
}

// nameOf is a provider's address, or "" for the CLI.
func nameOf(product tfaddr.Provider) string {
	if product == trial.CLI {
		return ""
	}
	return product.String()
}

func subjectNamed(subjects subject.Set, name string) subject.Subject {
	if provider, found := subjects.Only(func(s subject.Subject) bool { return s.ID == name }); found {
		return provider
	}
	return subjects.CLI
}

func startOf(run *probe.Run) *start {
	if run == nil {
		return nil
	}
	s := &start{Label: run.Label, Subject: nameOf(run.Subject), Releases: map[string]*version.Version{}, Seen: run.Seen, Took: run.Took}
	for _, build := range run.Builds {
		if build.Version != nil {
			s.Releases[nameOf(build.Product)] = build.Version
		}
	}
	return s
}

func (s *start) run(subjects subject.Set) (*probe.Run, error) {
	if s == nil {
		return nil, nil
	}
	var releases []trial.Build
	for name, v := range s.Releases {
		releases = append(releases, subjectNamed(subjects, name).At(v))
	}
	builds, err := subjects.Builds(releases...)
	request := probe.Request{Label: s.Label, Builds: builds, Subject: subjectNamed(subjects, s.Subject).Product}
	return &probe.Run{Request: request, Seen: s.Seen, Took: s.Took}, err
}
