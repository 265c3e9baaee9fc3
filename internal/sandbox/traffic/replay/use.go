package replay

import "slices"

// A Use is what one run asked of a recording. It can be saved as JSON.
type Use struct {
	// Replies stand for the distinct replies that the run took, logins aside, in the order in which it took them.
	Replies []uint64 `json:"replies,omitempty"`
	Misses  []Miss   `json:"misses,omitempty"`
	// Alterations are in the order in which they were sent.
	Alterations []Alteration `json:"alterations,omitempty"`
	// Rejected are the replies to writes that the API refused.
	Rejected []uint64 `json:"rejected,omitempty"`
	// Failed are the replies with an error, short of "not found".
	Failed []uint64 `json:"failed,omitempty"`
	// Suspects are the rejected and the last replies, one of which has set off the run's crash, if it had one.
	Suspects []Suspect `json:"suspects,omitempty"`
	// Recorded is how many distinct replies there are.
	Recorded int `json:"recorded"`
	// Blank is the tape's.
	Blank bool `json:"blank,omitempty"`
	// Entries are the positions in the archive of the calls that were played, in order.
	Entries []int `json:"-"`
}

// A Miss is a request that was not recorded.
type Miss struct {
	Request string `json:"request"` // its method, server, path and operation
	Key     uint64 `json:"key"`
	After   int    `json:"after"` // how many replies had been taken by then
	// Thing has the replies that may be about the same thing, sorted. It is empty if that cannot be told.
	Thing []uint64 `json:"thing,omitempty"`
	// Rejected is set for a write that the API refused in another form. It is that reply,
	// and Fields are the names of those that differ, if the body has fields.
	Rejected uint64   `json:"rejected,omitempty"`
	Fields   []string `json:"fields,omitempty"`
}

// A Suspect is a reply that may have made a run fail.
type Suspect struct {
	Reply uint64   `json:"reply"`
	Thing []uint64 `json:"thing,omitempty"` // as in a Miss
}

// inFlight is how many resources Terraform works on at once, unless it is told otherwise.
const inFlight = 10

func (m Miss) isAbout(reply uint64) bool {
	_, found := slices.BinarySearch(m.Thing, reply)
	return found
}

// Own narrows a failing run to the calls of the resource that stopped at a miss in another run. It keeps
// them all unless the miss is about the same thing as a suspect. It keeps every error, whose request may name
// the resource in a way that is not recognised.
func (u Use) Own(stop Miss) Use {
	if slices.ContainsFunc(u.Suspects, func(s Suspect) bool { return stop.isAbout(s.Reply) }) {
		u.Replies = slices.DeleteFunc(slices.Clone(u.Replies), func(reply uint64) bool {
			linked := func(s Suspect) bool { return stop.isAbout(s.Reply) && slices.Contains(s.Thing, reply) }
			return !stop.isAbout(reply) && !slices.Contains(u.Failed, reply) && !slices.ContainsFunc(u.Suspects, linked)
		})
	}
	return u
}

// IsBeside reports whether a miss is known to be about another thing than each suspect of a failing run.
func (m Miss) IsBeside(failing Use) bool {
	return len(m.Thing) > 0 && len(failing.Suspects) > 0 && !slices.ContainsFunc(failing.Suspects, func(s Suspect) bool {
		return len(s.Thing) == 0 || slices.ContainsFunc(s.Thing, m.isAbout)
	})
}

// IsBeside is as for a Miss.
func (a Alteration) IsBeside(failing Use) bool { return Miss{Thing: a.Thing}.IsBeside(failing) }

// NewAlterations are the run's alterations, less the differences that the failing run had too.
// Those are no release's doing: the value varies by itself, or was made up in reducing.
func (u Use) NewAlterations(failing Use) (all []Alteration) {
	for _, a := range u.Alterations {
		for _, old := range failing.Alterations {
			if old.Reply != a.Reply {
				continue
			}
			a.Differences = slices.DeleteFunc(slices.Clone(a.Differences), func(d Difference) bool {
				return slices.ContainsFunc(old.Differences, func(had Difference) bool {
					return had.Field == d.Field && had.Dropped == d.Dropped && had.Sent == d.Sent
				})
			})
		}
		all = append(all, a)
	}
	return all
}

// NewMisses are the run's misses that the failing run did not have too.
func (u Use) NewMisses(failing Use) []Miss {
	return slices.DeleteFunc(slices.Clone(u.Misses), func(m Miss) bool {
		return slices.ContainsFunc(failing.Misses, func(old Miss) bool { return old.Key == m.Key })
	})
}

// HadAll reports whether the first n replies that the run took hold all that the failing run took.
func (u Use) HadAll(failing Use, n int) bool {
	taken := map[uint64]bool{}
	for _, reply := range u.Replies[:min(n, len(u.Replies))] {
		taken[reply] = true
	}
	return !slices.ContainsFunc(failing.Replies, func(reply uint64) bool { return !taken[reply] })
}
