package report

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
)

// onlyFree reports whether a release lacks the symptom, but has other errors or changes. It is never said to work.
func (p Probe) onlyFree() bool { return p.Cause == trial.OtherErrors || p.Cause == trial.OtherChanges }

// onlyFree is also true of every good release if an apply was asked for and only plans were searched.
func (r *Report) onlyFree(version string) bool { return r.InPlan || r.probe(version).onlyFree() }

// works says what a good release does, as in "1.2.0 works".
func (r *Report) works(version string) string {
	if r.onlyFree(version) {
		return "is free of this " + r.terms().noun
	}
	return "works"
}

// toWork is works as in "known to work".
func (r *Report) toWork(version string) string {
	if r.onlyFree(version) {
		return "to be free of this " + r.terms().noun
	}
	return "to work"
}

// againIn names the first good release after a range that ends in some other way.
func (r *Report) againIn(version string) string {
	if r.onlyFree(version) {
		return "gone in " + version
	}
	return "works again in " + version
}

// goodMeaning is the key to the mark that all good releases share.
func (r *Report) goodMeaning() string {
	if r.InPlan || slices.ContainsFunc(r.Probes, Probe.onlyFree) {
		return "free of this " + r.terms().noun
	}
	return "works"
}
