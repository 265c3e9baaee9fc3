package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/lab/source/issue"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/recordable"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// An issueText is a bug report with a configuration in it.
type issueText struct {
	path string
	*issue.Issue
	// unset are the variables that neither the text nor the user gives a value.
	unset []string
	// account stands in for the reporter's.
	account recording.Manifest
}

func findIssue(path string, given []workspace.Var) (Source, error) {
	text, err := issue.ReadFile(path)
	if err != nil {
		return nil, err
	}
	account := standInAccount(text)
	if err := account.Check(); err != nil {
		return nil, fmt.Errorf("cannot run %s as an issue: %w", path, err)
	}
	return issueText{path, text, withoutValues(text.Unset, given), account}, nil
}

// Origin implements Source.
func (t issueText) Origin() trial.Origin {
	reported := &trial.Reported{
		Command: t.Command.Command, Evidence: t.Command.Evidence, CommandLacks: t.Command.Lacks,
		Failure: t.Failure, Output: t.Releases() + "\n" + t.Output,
		Change: t.Change.Heading, Replaces: t.Change.Replaces, Lines: t.Change.Lines,
		HasState: t.State != "", Missing: t.Missing, Unset: t.unset, Notes: t.Notes,
	}
	// Providers that make no calls need only the reporter's state and variables, which a recording has too.
	if prospect := recordable.Of(t.Providers()); prospect.HoldsCalls || prospect.Obstacle == "" {
		reported.AskForMore = issue.AskForRecording(prospect.Command)
	}
	for _, p := range t.Issue.Providers {
		if p.Version != "" {
			reported.Versioned = append(reported.Versioned, p.Address)
		}
	}
	const sealed = "an issue's code is untrusted, and runs with no network and none of your files"
	return trial.Origin{Path: t.path, Sealed: sealed, FixedModules: sealed + ": leave out --module", Reported: reported}
}

// Providers implements Source.
func (t issueText) Providers() []string { return typesIn(t.account) }

// Open implements Source.
func (t issueText) Open(_ context.Context, o Options) (*Input, error) {
	dir, err := os.MkdirTemp(o.Work.Dir, "issue")
	if err != nil {
		return nil, err
	}
	tree, err := t.layOut(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot write the files of %s: %w", t.path, err)
	}
	digest, err := t.account.DigestWith(t.Files, t.State)
	if err != nil {
		return nil, err
	}
	in, err := sealedInput(t.path, &Seal{Manifest: t.account, ReadCalls: readNoCalls}, tree, digest, o)
	if err != nil {
		return nil, err
	}
	in.Seal.tape.Blank = true
	in.CheckCLI = t.checkCLI
	return in, nil
}

// layOut writes the text's files and state into an empty directory.
func (t issueText) layOut(dir string) (tree recording.Tree, err error) {
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return tree, err
	}
	tree.Top = filepath.Join(dir, "files")
	if err := os.Mkdir(tree.Top, 0o700); err != nil {
		return tree, err
	}
	root, err := os.OpenRoot(tree.Top) // the names are a stranger's
	if err != nil {
		return tree, err
	}
	defer func() { _ = root.Close() }()
	files := maps.Clone(t.Files)
	files[tflang.LockFileName] = t.account.LockFile()
	for name, text := range files {
		name = path.Join(t.account.Dir, name)
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, []byte(text), 0o600)); err != nil {
			return tree, err
		}
	}
	if t.State == "" {
		return tree, nil
	}
	tree.State = filepath.Join(dir, "terraform.tfstate")
	return tree, os.WriteFile(tree.State, []byte(t.State), 0o600)
}

func readNoCalls(use func(io.Reader) error) error {
	var archive bytes.Buffer
	if err := har.NewWriter(&archive).Close(); err != nil {
		return err
	}
	return use(&archive)
}

func (t issueText) checkCLI(cli tfcli.CLI) (notes []string, _ error) {
	if t.CLI.Version != "" && (t.CLI.Version != cli.Version.String() || t.CLI.Tofu != cli.Tofu) {
		notes = append(notes, fmt.Sprintf("%s was run, and not the reporter's CLI. --terraform names another.", cli))
	}
	return notes, nil
}

// withoutValues returns those of the names that no --var or --var-file sets.
func withoutValues(names []string, given []workspace.Var) []string {
	var set []string
	for _, v := range given {
		name, _, _ := strings.Cut(v.Assignment, "=")
		set = append(set, name)
		if v.File == "" {
			continue
		}
		file, err := tflang.ReadVarFile(v.File)
		if err != nil {
			return nil // the lab says what is wrong with the file
		}
		set = slices.AppendSeq(set, maps.Keys(file.Values))
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(set, name) })
}
