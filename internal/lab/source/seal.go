package source

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Seal stands in for the user's environment and APIs. What it was made of may be a stranger's,
// so nothing but a sealed run acts on its word.
type Seal struct {
	// Manifest names the providers, with the settings and the placeholders for credentials that they get.
	Manifest recording.Manifest
	// ReadCalls hands use the calls, as an HTTP archive.
	ReadCalls func(use func(io.Reader) error) error

	tape *replay.Tape
	home string
}

const rootsFile = "roots.pem"

// Begin returns the seal of one run, and the session that answers its requests.
func (s *Seal) Begin() (*runner.Seal, *replay.Session) {
	session := s.tape.Play()
	env := s.Manifest.Environment()
	env["SSL_CERT_FILE"] = filepath.Join(s.home, rootsFile)
	return &runner.Seal{Env: env, Home: s.home, API: session}, session
}

// ShowLike has runs show generated values as those of another seal do, so that what they say can be compared.
func (s *Seal) ShowLike(other *Seal) {
	s.tape.HidesGenerated = s.tape.HidesGenerated || other.tape.HidesGenerated
}

// sealedInput makes an input of files that have been laid out. digest changes when what they came from does.
func sealedInput(path string, seal *Seal, tree recording.Tree, digest string, o Options) (*Input, error) {
	in := &Input{
		Workspace: sealedWorkspace(seal.Manifest, tree, o.Workspace), Seal: seal,
		Terraform: o.Terraform, CLIDir: filepath.Join(o.Work.Dir, "cli"),
	}
	if !slices.ContainsFunc(o.Workspace.Vars, func(v workspace.Var) bool { return v.File != "" }) {
		in.Digest = digest
	}
	var err error
	in.Home, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := writeCLIDir(in.CLIDir, seal.Manifest.CLI.Tofu); err != nil {
		return nil, err
	}
	if err := seal.load(o.Work.Dir); err != nil {
		return nil, err
	}
	if err := seal.spell(tree, o.Workspace.Vars); err != nil {
		return nil, errors.Join(err, seal.tape.Close())
	}
	return in, nil
}

// spell tells the tape of all that a run is given, so that it can tell what the run makes up.
func (s *Seal) spell(tree recording.Tree, vars []workspace.Var) error {
	if s.tape.Calls() == 0 {
		return nil
	}
	for _, value := range s.Manifest.VariableEnv() {
		s.tape.Spell(value)
	}
	spellFile := func(path string) {
		text, _ := os.ReadFile(path) // there may be no state, and a variable file that is missing is reported later
		s.tape.Spell(string(text))
	}
	spellFile(tree.State)
	for _, v := range vars {
		s.tape.Spell(v.Assignment)
		spellFile(v.File)
		spellFile(filepath.Join(tree.Top, filepath.FromSlash(s.Manifest.Dir), v.File))
	}
	return filepath.WalkDir(tree.Top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		const largest = 4 << 20 // a larger file is an archive or a program
		info, err := entry.Info()
		if err == nil && info.Size() <= largest && !isModuleProse(path) {
			spellFile(path)
		}
		return err
	})
}

// isModuleProse reports whether a file is a downloaded module's documentation or workflow.
// No run is given its words, and there are enough of them to spell a pet name.
func isModuleProse(path string) bool {
	_, inModule, _ := strings.Cut(filepath.ToSlash(path), "/.terraform/modules/")
	return strings.HasSuffix(inModule, ".md") || strings.Contains(inModule, "/.github/")
}

// sealedWorkspace says how to read the laid-out files. The user's own variables come last.
func sealedWorkspace(m recording.Manifest, tree recording.Tree, users workspace.Options) workspace.Options {
	inTree := func(name string) string { return filepath.Join(tree.Top, filepath.FromSlash(name)) }
	options := workspace.Options{
		Dir: inTree(m.Dir), StateFile: tree.State, Workspace: m.Workspace,
		Stateless: users.Stateless, Tests: users.Tests,
		Seal: &workspace.Seal{Top: tree.Top, CopyAll: true, Env: m.VariableEnv()},
	}
	for _, name := range m.VarFiles {
		options.Vars = append(options.Vars, workspace.Var{File: inTree(name)})
	}
	options.Vars = append(options.Vars, users.Vars...)
	return options
}

// writeCLIDir makes a directory in which to start the CLI, where a version manager finds nothing of a stranger's.
func writeCLIDir(dir string, tofu bool) error {
	if err := os.Mkdir(dir, 0o700); err != nil || !tofu {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "main.tofu"), nil, 0o600) // which makes OpenTofu the likelier CLI
}

// load reads the calls, and writes the home directory of a run.
func (s *Seal) load(work string) error {
	dir := filepath.Join(work, "seal")
	s.home = filepath.Join(dir, "home")
	if err := os.MkdirAll(s.home, 0o700); err != nil {
		return err
	}
	err := s.ReadCalls(func(calls io.Reader) (err error) {
		s.tape, err = replay.Load(calls, dir)
		return err
	})
	if err == nil {
		err = errors.Join(s.Manifest.WriteHome(s.home, s.tape.AWSRegion()),
			os.WriteFile(filepath.Join(s.home, rootsFile), s.tape.Roots(), 0o600))
	}
	if err != nil && s.tape != nil {
		_ = s.tape.Close() // it was only read
	}
	return err
}
