package trial

// A PlanLine is one attribute's line in a plan that someone has pasted.
type PlanLine struct {
	// Type is the resource's, and "" if its heading was cut off.
	Type string
	// Name is that of the attribute, block or key, and "" if only the heading was pasted.
	Name string
	// After is the planned value as the plan writes it, or "" if it has none on that line.
	After string
}
