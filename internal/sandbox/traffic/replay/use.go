package replay

import "slices"

// A Use is what one run asked of a recording. It can be saved as JSON.
type Use struct {
	// Replies stand for the distinct replies that the run took, logins aside, in the order in which it took them.
	Replies []uint64 `json:"replies,omitempty"`
	Misses  []Miss   `json:"misses,omitempty"`
	// Recorded is how many such replies there are.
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
