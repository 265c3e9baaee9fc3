package lab

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/internal/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/words"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A replayer stands a recording in for the user's configuration, environment and APIs.
// The recording may be a stranger's, so nothing but a sealed run acts on its word.
type replayer struct {
	manifest recording.Manifest
	path     string // absolute
	digest   string
	tree     recording.Tree
	tape     *replay.Tape
	home     string
	// neutral is a folder in which to start the CLI, where a version manager finds nothing of the recording's.
	neutral string
}

const rootsFile = "roots.pem"

// openReplayer unpacks a recording into dir.
func openReplayer(path, dir string) (*replayer, error) {
	file, err := recording.Load(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	r := &replayer{manifest: file.Manifest, home: filepath.Join(dir, "home"), neutral: filepath.Join(dir, "cli")}
	unpacked := filepath.Join(dir, "unpacked")
	if err := errors.Join(os.Mkdir(r.home, 0o700), os.Mkdir(r.neutral, 0o700), os.Mkdir(unpacked, 0o700)); err != nil {
		return nil, err
	}
	if r.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if r.digest, err = file.Digest(); err != nil {
		return nil, err
	}
	if r.tree, err = file.Unpack(unpacked); err != nil {
		return nil, err
	}
	err = file.ReadCalls(func(calls io.Reader) (err error) {
		r.tape, err = replay.Load(calls, dir)
		return err
	})
	if err == nil {
		r.tape.Blank = r.manifest.Issue != nil
		err = r.furnish()
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *replayer) furnish() error {
	if r.manifest.CLI.Tofu { // such a file makes OpenTofu the likelier CLI
		if err := os.WriteFile(filepath.Join(r.neutral, "main.tofu"), nil, 0o600); err != nil {
			return err
		}
	}
	return errors.Join(r.manifest.WriteHome(r.home, r.tape.AWSRegion()),
		os.WriteFile(filepath.Join(r.home, rootsFile), r.tape.Roots(), 0o600))
}

func (r *replayer) close() {
	if r != nil && r.tape != nil {
		_ = r.tape.Close() // its file goes with the lab's folder
	}
}

// input says how to read the recorded configuration. The user's own variables come last.
func (r *replayer) input(users []workspace.Var) workspace.Options {
	inTree := func(name string) string { return filepath.Join(r.tree.Top, filepath.FromSlash(name)) }
	input := workspace.Options{
		Dir: inTree(r.manifest.Dir), StateFile: r.tree.State, Workspace: r.manifest.Workspace,
		Seal: &workspace.Seal{Top: r.tree.Top, CopyAll: true, Env: r.manifest.VariableEnv()},
	}
	for _, name := range r.manifest.VarFiles {
		input.Vars = append(input.Vars, workspace.Var{File: inTree(name)})
	}
	input.Vars = append(input.Vars, users...)
	return input
}

// seal begins the replay of one trial.
func (r *replayer) seal() (*runner.Seal, *replay.Session) {
	session, env := r.tape.Play(), r.manifest.Environment()
	env["SSL_CERT_FILE"] = filepath.Join(r.home, rootsFile)
	return &runner.Seal{Env: env, Home: r.home, API: session}, session
}

// checkCLI refuses the other kind of CLI, which has other addresses for the same providers.
func (r *replayer) checkCLI(cli tfcli.CLI) error {
	if recorded := r.manifest.CLI; recorded.Tofu != cli.Tofu && r.manifest.Issue == nil {
		name := map[bool]string{false: "Terraform", true: "OpenTofu"}[recorded.Tofu]
		return fmt.Errorf("the recording was made with %s %s: install that, or give its path with --terraform",
			name, recorded.Version)
	}
	return nil
}

// notes say what may keep a replay from being faithful.
func (r *replayer) notes(cli tfcli.CLI) (notes []string) {
	if is := r.manifest.Issue; is != nil {
		if is.CLI.Version != "" && (is.CLI.Version != cli.Version.String() || is.CLI.Tofu != cli.Tofu) {
			notes = append(notes,
				fmt.Sprintf("%s was run, and not the reporter's CLI. --terraform names another.", cli))
		}
		return notes
	}
	if recorded := r.manifest.CLI.Version; recorded != cli.Version.String() {
		notes = append(notes, fmt.Sprintf("The recording was made with release %s of the CLI, and replayed with %s.",
			recorded, cli))
	}
	const most = 5
	for _, gap := range r.manifest.Gaps[:min(len(r.manifest.Gaps), most)] {
		notes = append(notes, "The recording says: "+words.Shorten(gap, 300))
	}
	return notes
}

// addUse says in a result what its run asked of the recording. session may be nil.
func addUse(res *trial.Result, session *replay.Session) {
	if session == nil {
		return
	}
	res.Replay = new(session.Use())
	if f := res.Fence; f != nil {
		for _, miss := range res.Replay.Misses {
			f.Requests = append(f.Requests, miss.Request)
		}
		if res.Phase != trial.Applying && len(f.Errors) == 0 && !f.Stopped {
			res.Fence = nil // it ran as it would have without the fence
		}
	}
}

// Origin is what the user named as the configuration: its directory, or a recording.
func (l *Lab) Origin() string {
	if l.replay != nil {
		return l.replay.path
	}
	return l.Config.Dir
}

// openRecording makes the lab one that replays.
func (l *Lab) openRecording() error {
	dir, err := l.Scratch("recording")
	if err != nil {
		return err
	}
	if l.replay, err = openReplayer(l.options.Input.Dir, dir); err != nil {
		return err
	}
	l.direct.ruledOut.Store(true) // one command logs in once, where the recorded one did so twice
	l.usersVars = l.options.Input.Vars
	input := l.replay.input(l.usersVars)
	input.Stateless, input.Tests = l.options.Input.Stateless, l.options.Input.Tests
	l.options.Input = input
	return nil
}

// admitRecording checks a recording's snapshot before any of its providers is looked up.
func (l *Lab) admitRecording() error {
	if err := l.replay.checkCLI(l.CLI); err != nil {
		return err
	}
	for _, note := range l.replay.notes(l.CLI) {
		l.options.Journal.Note("%s", note)
	}
	// The snapshot's own digest holds the path at which the recording was unpacked, so no run could be resumed.
	if !slices.ContainsFunc(l.usersVars, func(v workspace.Var) bool { return v.File != "" }) {
		l.Snapshot.Digest = l.replay.digest
	}
	return askAboutStrangers(l.options, l.Snapshot.Providers)
}

// sealed confines a configuration that was made from the recording, in a folder from Scratch, to that folder.
func (l *Lab) sealed(input workspace.Options) workspace.Options {
	top := input.Dir
	for strings.HasPrefix(filepath.Dir(top), l.work.Dir+string(filepath.Separator)) {
		top = filepath.Dir(top)
	}
	input.Seal = &workspace.Seal{Top: top, Env: l.replay.manifest.VariableEnv()}
	input.StateFile = LocalState(input.Dir, input.Workspace)
	return input
}

// LocalState is the file in which a root module without a backend has its state, or "" if it has none.
func LocalState(dir, workspaceName string) string {
	if workspaceName != "default" {
		dir = filepath.Join(dir, "terraform.tfstate.d", workspaceName)
	}
	path := filepath.Join(dir, "terraform.tfstate")
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
