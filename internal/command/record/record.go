// Package record wraps the user's own Terraform command, and writes a recording of it.
//
// The command comes first. Whatever goes wrong with the recording, it runs in the
// user's directory with their environment, streams, signals and exit code, and its
// traffic goes on. Only the providers that are recorded learn of the recorder's proxy.
package record

import "io"

// A Job is one command to record.
type Job struct {
	Out  string   // the recording's path
	Args []string // the command line, from terraform or tofu on
	Tool string   // tfbisect's version
	// Providers names those whose HTTPS is recorded although they are not known to be API clients.
	Providers []string
	// Scratch returns a private directory, and a function that removes it.
	Scratch func() (dir string, remove func(), err error)

	// The command inherits streams that are files, so a terminal stays one.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}
