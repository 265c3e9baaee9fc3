package saved

import (
	"fmt"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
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

func startOf(run *probe.Run) *start {
	if run == nil {
		return nil
	}
	s := &start{
		Label: run.Label, Subject: run.Subject.String(), Seen: run.Seen, Took: run.Took,
		Releases: map[string]*version.Version{},
	}
	for _, build := range run.Builds {
		if build.Version != nil {
			s.Releases[build.Product.String()] = build.Version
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
		used, err := subjectNamed(subjects, name)
		if err != nil {
			return nil, err
		}
		releases = append(releases, used.At(v))
	}
	tested, err := subjectNamed(subjects, s.Subject)
	if err != nil {
		return nil, err
	}
	builds, err := subjects.Builds(releases...)
	request := probe.Request{Label: s.Label, Builds: builds, Subject: tested.Product}
	return &probe.Run{Request: request, Seen: s.Seen, Took: s.Took}, err
}

func subjectNamed(subjects subject.Set, address string) (subject.Subject, error) {
	s, found := subjects.Named(address)
	if !found {
		return s, fmt.Errorf("the saved run used %s, which the configuration no longer does: run without --resume", address)
	}
	return s, nil
}
