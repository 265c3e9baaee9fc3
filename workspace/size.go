package workspace

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
)

const (
	// guessedInstances stands for a count or for_each that only a plan can work out, if there is no state to go by.
	guessedInstances = 10
	// mostInstances keeps products from overflowing.
	mostInstances = 1 << 15
)

// size returns how many resource instances a plan will work on, given how many the state has.
func (n *call) size(stored int) int {
	if stored == 0 {
		return n.instances(guessedInstances)
	}
	return max(stored, n.instances(1))
}

// instances counts those in one instance of a module, and below it.
func (n *call) instances(ifUnknown int) (total int) {
	for key := range n.mod.resources {
		total += n.repeats(n.mod.repeated[key], ifUnknown)
	}
	for _, child := range n.children {
		total += n.repeats(child.args, ifUnknown) * child.instances(ifUnknown)
	}
	return min(total, mostInstances)
}

// repeats evaluates the count or for_each among the arguments of one of the module's blocks.
func (n *call) repeats(args hcl.Attributes, ifUnknown int) int {
	var count cty.Value
	switch {
	case args["count"] != nil:
		count = n.scope.eval(args["count"].Expr)
	case args["for_each"] != nil:
		each := n.scope.eval(args["for_each"].Expr)
		if !each.IsKnown() || each.IsNull() || !each.CanIterateElements() {
			return ifUnknown
		}
		count = cty.NumberIntVal(int64(each.LengthInt()))
	default:
		return 1
	}
	var number int
	if gocty.FromCtyValue(count, &number) != nil {
		return ifUnknown
	}
	return min(max(number, 0), mostInstances)
}
