// Package remotestate reads a backend's state once, without a lock or a write.
//
// It never runs init, which opens the state and, on some backends, creates it.
// Instead it writes a scratch module that looks as if init had been run there.
package remotestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/workspace"
)

const (
	defaultWorkspace = "default"
	useCopy          = "save the state with `terraform state pull > FILE` and pass that file with --state"
)

var errSettings = errors.New("its settings are not accepted; " +
	"check their names and values, --backend-config included, or " + useCopy)

// Request says which state to read, and with what.
type Request struct {
	Backend       *workspace.Backend
	Workspace     string
	BackendConfig []string // as for init: KEY=VALUE or a file's name
	Scratch       string   // a directory for temporary files, which are removed again
	Env           environ.Overlay

	// Terraform returns the CLI for dir, under the user's own CLI configuration and
	// environment with env laid over it.
	Terraform func(dir string, env map[string]string) (*tfexec.Terraform, error)
	// Token returns the user's token for a host, or "" if there is none.
	Token func(host string) (string, error)
}

// readOnlyDefault lists the backends that leave a missing default state missing
// when it is read. Every backend lists "default", whether it exists or not.
var readOnlyDefault = []string{"consul", "http", "pg", "s3"}

// Pull returns the state, which is empty if the workspace has none yet.
func Pull(ctx context.Context, req Request) ([]byte, error) {
	req.Workspace = cmp.Or(req.Workspace, defaultWorkspace)
	state, err := pull(ctx, req)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("cannot read the state from the %s backend: %w", req.Backend.Type, err)
	}
	return state, nil
}

func pull(ctx context.Context, req Request) ([]byte, error) {
	b := req.Backend
	if b.Type == "state_store" {
		return nil, errors.New("a state store needs its provider installed; " + useCopy)
	}
	s, err := mergeSettings(b, req.BackendConfig)
	if err != nil {
		return nil, err
	}
	if b.Type == "cloud" || b.Type == "remote" {
		return pullHosted(ctx, req, s)
	}
	if req.Workspace == defaultWorkspace && !slices.Contains(readOnlyDefault, b.Type) && !s.openedByInit(b) {
		return nil, errors.New("reading the default workspace would create it if it is missing, " +
			"and only a directory that was initialised for it with these settings shows that it exists; " +
			"run `terraform init` there first, or " + useCopy)
	}
	s.forbidWrites(b.Type)
	s.anchorPaths(b.Dir)
	state, err := pullWithCLI(ctx, req, s, false)
	if errors.Is(err, errSettings) && nestedBlock[b.Type] != "" {
		// Releases differ on the block's shape, and refuse the wrong one before they connect.
		return pullWithCLI(ctx, req, s, true)
	}
	return state, err
}

func pullWithCLI(ctx context.Context, req Request, s settings, singleBlock bool) (state []byte, err error) {
	if err := os.MkdirAll(req.Scratch, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(req.Scratch, "backend")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, robustio.RemoveAll(dir)) }() // the settings may hold secrets
	dataDir, err := filepath.Abs(filepath.Join(dir, ".terraform"))
	if err != nil {
		return nil, err
	}
	if err := s.writeModule(req.Backend.Type, dir, dataDir, singleBlock); err != nil {
		return nil, err
	}
	env := anchoredEnv(req.Backend.Dir, req.Env)
	env["TF_DATA_DIR"] = dataDir
	tf, err := req.Terraform(dir, env)
	if err != nil {
		return nil, err
	}
	if req.Workspace != defaultWorkspace {
		names, _, err := tf.WorkspaceList(ctx)
		if err != nil {
			return nil, explain(err)
		}
		// The list starts with default. Words before that come from warnings.
		names = names[max(0, slices.Index(names, defaultWorkspace)):]
		if !slices.Contains(names, req.Workspace) {
			return nil, fmt.Errorf("it has no workspace %q; choose one of %s with --workspace",
				req.Workspace, strings.Join(names, ", "))
		}
	}
	if err := os.WriteFile(filepath.Join(dataDir, "environment"), []byte(req.Workspace), 0o600); err != nil {
		return nil, err
	}
	text, err := tf.StatePull(ctx)
	if err != nil {
		return nil, explain(err)
	}
	return []byte(text), nil
}

// explain adds the next step to an error from the CLI.
func explain(err error) error {
	text := strings.Join(strings.Fields(strings.ReplaceAll(ansi.Strip(err.Error()), "│", "")), " ")
	text = strings.Trim(strings.TrimPrefix(text, "exit status 1"), " ╷╵.")
	switch {
	case strings.Contains(text, "state file is encrypted"),
		strings.Contains(text, `does not have a "version" attribute`):
		return errors.New("the state is encrypted or is not a state, and tfbisect does not decrypt; " +
			"run `tofu state pull > FILE` in the directory and pass that file with --state")
	case strings.Contains(text, "Backend initialization required"):
		return errSettings
	}
	return fmt.Errorf("%s. Check your credentials and the backend's settings "+
		"(add missing ones with --backend-config), or %s", text, useCopy)
}
