package lab

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// checkWritable refuses a real apply where nothing could undo it. existing are the resources in the state.
func checkWritable(c trial.Command, existing []string) error {
	switch {
	case c.Kind != trial.RealApply || c.Reset != "":
		return nil
	case len(existing) > 0:
		return fmt.Errorf("--allow-writes needs --reset CMD here, as the state is not empty (%s) "+
			"and only such a command could restore it", words.List(existing))
	case c.Destroy:
		return errors.New("the state is empty, so --destroy has nothing to do: use --apply")
	}
	return nil
}

// forbidden says why a plan must not be applied for real, or returns "".
func forbidden(c trial.Command, changes []runner.Change) string {
	for _, change := range changes {
		switch {
		case change.Action == runner.Import && c.Reset == "":
			return "the plan would import " + change.Address +
				", an existing object that the clean-up would then destroy"
		case change.Action == runner.Delete && !c.Destroy:
			return "the plan would destroy " + change.Address + ", which this run did not create"
		case change.Action == runner.Replace && !c.AllowReplace:
			return "the plan would destroy " + change.Address + " and create it anew, " +
				"which only --allow-replace permits"
		}
	}
	return ""
}

// unrecorded returns the resources that an apply may have created without the state showing it. A provider
// that answers a create, even with an error, says what it made, unless it died or did not hear from the API.
func unrecorded(apply *runner.Outcome) (addresses []string) {
	f := apply.Failure
	died := apply.Cut != "" || !apply.Complete && (f == nil || f.Kind == failure.Crash || f.LostTrace())
	for address := range apply.Started {
		unheard := f != nil && slices.ContainsFunc(f.Errors, func(d failure.Diagnostic) bool {
			return d.Address == address && trial.IsTransient(d)
		})
		if (died || unheard) && !apply.Finished[address] && !isDataSource(address) {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses
}

// unsaved returns the resources that an apply created and that the state, which records saved, may lack. A
// Terraform that dies has saved only some of its work, so a resource in the state does not vouch for each instance.
func unsaved(apply *runner.Outcome, planned []runner.Change, saved []string) (addresses []string) {
	if apply.Complete {
		return nil
	}
	died := apply.Failure == nil || apply.Failure.Core
	for _, c := range planned {
		isSaved := slices.ContainsFunc(saved, func(resource string) bool {
			return c.Address == resource || !died && strings.HasPrefix(c.Address, resource+"[")
		})
		if c.Action == runner.Create && apply.Finished[c.Address] && !isSaved {
			addresses = append(addresses, c.Address)
		}
	}
	return addresses
}

func isDataSource(address string) bool {
	steps := tflang.AddressSteps(address)
	return len(steps)%2 == 1 && len(steps) >= 3 && steps[len(steps)-3] == "data"
}
