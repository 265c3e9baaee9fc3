package record

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

// A session is the recording of one command, from before it starts until the file is written.
type session struct {
	Job
	command tfcmd.Command
	// scratch lasts as long as the command. taken lies in it, and is removed if the recording is given up.
	scratch, taken string
	reserve        uint64 // the disk space that is left to the command

	manifest    recording.Manifest
	tree        recording.Tree
	earlier     *recording.Recording // of the plan that the command applies
	credentials har.Secrets

	choice   choice
	missing  []string  // which calls that leaves out
	warnings []string  // which others may be missing
	follower *follower // nil unless the command is followed

	cleanUps []func()
}

func (t *session) close() {
	for _, cleanUp := range slices.Backward(t.cleanUps) {
		cleanUp()
	}
	t.cleanUps = nil
}

// inDir resolves a file's name as Terraform does.
func (t *session) inDir(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.command.Chdir, name)
}

// prepare takes what has to be known from before the command.
func (t *session) prepare(ctx context.Context) (err error) {
	if t.command, err = tfcmd.ParseWithEnv(t.Args[1:], os.Getenv); err != nil {
		return err
	}
	if _, err := checkOut(t.Out); err != nil {
		return err
	}
	if err := environmentOf(os.Environ()).checkProxies(); err != nil {
		return err
	}
	if err := t.makeScratch(); err != nil {
		return err
	}
	if t.command.SavedPlan != "" {
		err = t.continuePlan()
	} else {
		err = t.snapshot(ctx)
	}
	if err != nil {
		return err
	}
	t.credentials = t.manifest.KeepEnvironment(os.Environ())
	for _, option := range t.command.Others {
		t.manifest.Gaps = append(t.manifest.Gaps, fmt.Sprintf("The option %s is left out of a replay.", option))
	}
	if err := t.chooseProviders(); err != nil {
		return err
	}
	t.reserve = reserveFor(0)
	if state, err := os.Stat(t.tree.State); err == nil {
		t.reserve = reserveFor(state.Size())
	}
	return checkReserve(t.scratch, t.reserve)
}

func (t *session) makeScratch() error {
	scratch, remove, err := t.Scratch()
	if err != nil {
		return err
	}
	t.cleanUps = append(t.cleanUps, remove)
	// Providers are given paths in it, and may run in another directory.
	if t.scratch, err = filepath.Abs(scratch); err != nil {
		return err
	}
	t.taken = filepath.Join(t.scratch, takenDir)
	return os.Mkdir(t.taken, 0o700)
}

// continuePlan takes over the recording of a saved plan, whose reads the apply does not repeat.
func (t *session) continuePlan() error {
	advice := fmt.Errorf("the apply of a saved plan lacks that plan's reads; record `%s plan -out=%s` into %s first",
		filepath.Base(t.Args[0]), t.command.SavedPlan, t.Out)
	earlier, err := recording.Open(t.Out)
	if err != nil {
		return advice
	}
	t.cleanUps = append(t.cleanUps, func() { _ = earlier.Close() })
	if digest := digestOf(t.inDir(t.command.SavedPlan)); digest == "" || digest != earlier.SavedPlan {
		return advice
	}
	planned, err := earlier.Terraform()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(t.taken, "")
	if err != nil {
		return err
	}
	if t.tree, err = earlier.Unpack(dir); err != nil {
		return err
	}
	planned.Parallelism = cmp.Or(t.command.Parallelism, planned.Parallelism)
	t.earlier = earlier
	t.manifest = earlier.Manifest
	t.manifest.Command = "apply"
	t.manifest.Options = planned.Args()
	t.manifest.SavedPlan = ""
	return nil
}

// digestOf is empty for what is not a readable file.
func digestOf(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// order tells the forwarder what to do. Without recording, it only witnesses signals.
func (t *session) order(recording bool) forwarderConfig {
	if !recording {
		return forwarderConfig{}
	}
	return forwarderConfig{Dir: t.scratch, Credentials: t.credentials, Choice: t.choice, Reserve: t.reserve}
}

// finish writes the file.
func (t *session) finish(seen summary, exitCode int) error {
	if seen.Fault != "" {
		return errors.New(seen.Fault)
	}
	if t.follower != nil {
		if !t.follower.foundCLI {
			return fmt.Errorf("%s was not seen to start Terraform, as when that runs in a container or a snap; "+
				"give the path of Terraform's own executable", t.Args[0])
		}
		seen.Gaps = append(seen.Gaps, t.follower.gaps...)
	}
	t.manifest.Failed = failed(t.manifest.Command, exitCode)
	if t.command.Out != "" {
		t.manifest.SavedPlan = digestOf(t.inDir(t.command.Out))
	}
	t.manifest.Gaps = sortedSet(slices.Concat(t.manifest.Gaps, t.missing, seen.Gaps))
	t.manifest.AzureLogin = cmp.Or(t.manifest.AzureLogin, seen.AzureLogin)
	calls := 0
	copyCalls := func(w *har.Writer) error {
		defer func() { calls = w.Calls() }()
		return t.copyCalls(w)
	}
	kept, err := writeOut(t.Out, recording.Contents{Manifest: t.manifest, Tree: t.tree, Calls: copyCalls})
	if err != nil {
		return err
	}
	if kept != "" {
		t.say("the earlier recording was of a failed command, so it is kept as %s.", kept)
	}
	t.announce(calls)
	return nil
}

// failed reads an exit code. That of a plan with changes is 2 under -detailed-exitcode.
func failed(command string, exitCode int) bool {
	return exitCode != 0 && (command != "plan" || exitCode != 2)
}

func (t *session) copyCalls(w *har.Writer) error {
	add := func(archive io.Reader) error { return har.Read(archive, w.Add) }
	if t.earlier != nil {
		if err := t.earlier.ReadCalls(add); err != nil {
			return err
		}
	}
	file, err := os.Open(filepath.Join(t.taken, callsFile))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return add(file)
}
