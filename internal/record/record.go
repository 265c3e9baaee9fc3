// Package record wraps the user's own Terraform command, and writes a recording of it.
//
// The command comes first. Whatever goes wrong with the recording, it runs in the
// user's folder with their streams, signals and exit code, and its traffic goes on.
package record

import "io"

// A Job is one command to record.
type Job struct {
	Out  string   // the recording's path
	Args []string // the command line, from terraform or tofu on
	Tool string   // tfbisect's version
	// Scratch returns a private folder, and a function that removes it.
	Scratch func() (dir string, remove func(), err error)

	// The command inherits streams that are files, so a terminal stays one.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}
