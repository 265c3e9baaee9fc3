package record

import (
	"syscall"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

// The forwarder is this executable, started again. It reads JSON on its standard
// input, an order and then messages, and answers on its standard output.
const (
	forwarderVar = "TFBISECT_FORWARDER"
	takenDir     = "taken"
	callsFile    = "calls.har"
)

// An forwarderConfig starts the forwarder. The answer is a readiness.
type forwarderConfig struct {
	Dir         string // the scratch directory; empty if nothing is to be forwarded
	Credentials har.Secrets
	Choice      choice
	Reserve     uint64 // the disk space that is left to the command
}

type readiness struct {
	Trust []string // the variables that make providers trust the forwarder
	Fault string
}

// A message has one field set.
type message struct {
	Command int            // a process of the command, which the forwarder must outlive
	Signal  syscall.Signal // asks whether the forwarder has just had this signal too; the answer is a boolean
	Finish  bool           // asks for the summary
}

type summary struct {
	Gaps       []string
	AzureLogin *har.AzureLogin
	Fault      string // why the recording ended early
}
