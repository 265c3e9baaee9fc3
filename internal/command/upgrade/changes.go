package upgrade

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

func callAt(named versions.Declared, address string) module.Call {
	if i := slices.IndexFunc(named.Modules, func(c module.Call) bool { return c.Address == address }); i >= 0 {
		return named.Modules[i]
	}
	return module.Call{}
}

// formerCall returns what a call was in the old files, or the zero Call.
// A new call is taken as renamed if exactly one call of the same module has gone.
func formerCall(old, now versions.Declared, is module.Call) module.Call {
	if was := callAt(old, is.Address); was.Address != "" {
		return was
	}
	gone := slices.DeleteFunc(slices.Clone(old.Modules), func(was module.Call) bool {
		return was.Origin() != is.Origin() || callAt(now, was.Address).Address != ""
	})
	if len(gone) == 1 {
		return gone[0]
	}
	return module.Call{}
}

// addedOrRemoved says which dependencies only one version of the files has.
func addedOrRemoved(old, now versions.Declared) (notes []string) {
	const both = " Both sides run today's configuration, so that was not judged."
	if old.Locks != nil && now.Locks != nil {
		for provider := range now.Locks {
			if old.Locks.Version(provider) == nil {
				notes = append(notes, provider.ForDisplay()+" was added."+both)
			}
		}
		for provider := range old.Locks {
			if now.Locks.Version(provider) == nil {
				notes = append(notes, provider.ForDisplay()+" was removed."+both)
			}
		}
	}
	kept := map[string]bool{}
	for _, is := range now.Modules {
		was := formerCall(old, now, is)
		kept[was.Address] = true
		if was.Address == "" {
			notes = append(notes, is.Address+" was added."+both)
		}
	}
	for _, was := range old.Modules {
		if !kept[was.Address] {
			notes = append(notes, was.Address+" was removed."+both)
		}
	}
	slices.Sort(notes)
	return notes
}

// unversioned returns the modules that have changed, but not from one version of a module to another.
func unversioned(old, now versions.Declared) (changed []report.Dependency) {
	for _, is := range now.Modules {
		var why string
		was := formerCall(old, now, is)
		switch {
		case was.Address == "" || was.Source == is.Source && was.Constraint == is.Constraint:
			continue
		case was.Origin() != is.Origin():
			why = "It has another source."
		case !was.HasVersions() || !is.HasVersions():
			why = "One side names no version."
		default:
			continue
		}
		changed = append(changed, report.Dependency{
			Subject: is.Address, From: was.Label(), To: is.Label(), Status: report.Untestable,
			Reason: why + " Only versions of one module can be compared, so read the plan yourself.",
		})
	}
	return changed
}
