// Package exectrace runs a command, and gives chosen programs that it starts another environment.
//
// Terraform hands one environment to its providers, provisioners and credential helpers alike, and has no way to set a
// variable for one of them. So the command is followed with Linux's ptrace, and a program's environment is changed
// between its execve and its first instruction. No file changes, and every other program starts as it would have.
//
// The command does not depend on its tracer: if that ends, the kernel lets each process go on.
package exectrace

// A Program is one that a followed process has just started.
type Program struct {
	PID int
	// Path is the file that was executed, which may be a script.
	Path string
	// Executable can be opened to read the program, or a script's interpreter.
	Executable string
	Args, Env  []string
	// Replaces is set if it takes the place of the program that started it, as after a shell's exec.
	Replaces bool
}

// A Rule decides about each program that a followed process, or a fork of it, starts.
type Rule func(Program) Decision

// A Decision is what happens to a program. The zero value lets it go unchanged.
type Decision struct {
	// Env replaces its environment, unless it is nil.
	Env []string
	// Follow is the rule for what it starts. If that is nil, it is followed no further.
	Follow Rule
	// MayExec says that it may replace itself with a privileged program, as a script may. Each of its system calls
	// is then looked at, which makes it slower.
	MayExec bool
}

// A Job is a command and the rule for its own program.
type Job struct {
	Rule Rule
	// Privileged is told of each program that was let go unseen, as it would have lost its privileges if followed.
	Privileged func(path string)
	// Failed is told if a program did not get its new environment.
	Failed func(path string, err error)
}
