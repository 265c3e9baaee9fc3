package fence

const discardedMark = "discarded"

// Discarded reports whether the program, which must have ended, left anything outside the writable directories.
// No later command sees that.
func (f *Fence) Discarded() bool { return !f.readMark(discardedMark).IsZero() }
