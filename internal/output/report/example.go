package report

// An Example is a reduced configuration that was seen to have a failure.
type Example struct {
	// Files are those that may be posted, and OtherFiles names the rest: private ones, and those that are too long.
	Files      []File   `json:"files,omitempty"`
	OtherFiles []string `json:"other_files,omitempty"`
	// Commands show the failure, from the top of those files. Search then finds its range.
	Commands []string `json:"commands,omitempty"`
	Search   string   `json:"search,omitempty"`
	// Variables names the secret ones, whose values were left out.
	Variables []string `json:"variables,omitempty"`
	// NeedsSecrets is set if the failure was seen only with the real values of some placeholders.
	NeedsSecrets bool `json:"needs_secrets,omitempty"`
}

// A File is a configuration file. Its name has slashes.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
