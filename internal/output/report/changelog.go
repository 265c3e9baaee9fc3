package report

// An End is one end of a range of bad releases.
type End string

// The ends.
const (
	Beginning End = "introduced"
	Ending    End = "fixed"
)

// A ChangelogLine is an entry of the subject's changelog that may bear on a failure.
type ChangelogLine struct {
	Version string `json:"version"`
	Text    string `json:"text"`
	End     End    `json:"end"`
}

// Findings returns those of every dependency, the most harmful first.
func (u *Upgrade) Findings() (all []*Report) {
	for _, d := range u.Upgrades {
		all = append(all, d.Findings...)
	}
	return all
}
