package replay

import "slices"

// A Use is what one run asked of a recording. It can be saved as JSON.
type Use struct {
	// Replies stand for the distinct replies that the run took, logins aside, in the order in which it took them.
	Replies []uint64 `json:"replies,omitempty"`
	Misses  []Miss   `json:"misses,omitempty"`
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

// Strayed returns the request at which the run left the recording, if it did so
// before it had taken every reply that the failing run took. Such a run may never
// have met the reply that sets off the failure, so it cannot show that absent.
func (u Use) Strayed(failing Use) (request string, strayed bool) {
	misses := u.NewMisses(failing)
	if len(misses) == 0 {
		return "", false
	}
	taken := map[uint64]bool{}
	for _, reply := range u.Replies[:min(misses[0].After, len(u.Replies))] {
		taken[reply] = true
	}
	if slices.ContainsFunc(failing.Replies, func(reply uint64) bool { return !taken[reply] }) {
		return misses[0].Request, true
	}
	return "", false
}
