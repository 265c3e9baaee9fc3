package layout

import "math"

// Whole is blocks that a comment has all of, or none.
type Whole []Block

func (w Whole) markdown(c *comment, _ int) string    { return c.fit(w, math.MaxInt) }
func (w Whole) text(s Style, indent string) []string { return textOf(w, s, indent) }
