package wording

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// onlyFree reports whether a release lacks the symptom, but has other errors or changes. It is never said to work.
func onlyFree(p report.Probe) bool {
	return p.Cause == trial.OtherErrors || p.Cause == trial.OtherChanges
}

// onlyFree is also true of every good release if an apply was asked for and only plans were searched.
func (r result) onlyFree(version string) bool { return r.InPlan || onlyFree(r.probe(version)) }

// works says what a good release does, as in "1.2.0 works".
func (r result) works(version string) string {
	if r.onlyFree(version) {
		return "is free of this " + r.terms().noun
	}
	return "works"
}

// toWork is works as in "known to work".
func (r result) toWork(version string) string {
	if r.onlyFree(version) {
		return "to be free of this " + r.terms().noun
	}
	return "to work"
}

// againIn names the first good release after a range that ends in some other way.
func (r result) againIn(version string) string {
	if r.onlyFree(version) {
		return "gone in " + version
	}
	return "works again in " + version
}

// goodMeaning is the key to the mark that all good releases share.
func (r result) goodMeaning() string {
	if r.InPlan || slices.ContainsFunc(r.Probes, onlyFree) {
		return "free of this " + r.terms().noun
	}
	return "works"
}
