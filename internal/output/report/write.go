package report

// A Write is the edits that make the user's files select the versions of an answer.
type Write struct {
	// Files are those that change, relative to the directory that was given, with slashes.
	Files []string `json:"files"`
	// Diff is unified and masked, and has no lines of context. It lacks the lock files in NotShown.
	Diff     string   `json:"diff"`
	NotShown []string `json:"not_shown,omitempty"`
	Written  bool     `json:"written"`
	// Obstacle says why --write made no edit, or would make none.
	Obstacle string `json:"obstacle,omitempty"`
}
