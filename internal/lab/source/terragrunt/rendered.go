package terragrunt

import (
	"encoding/json"
	"slices"
)

const renderCommand = "render"

// rendered is what is used of the output of `terragrunt render --json`.
type rendered struct {
	Terraform struct {
		Source          string
		IncludeInCopy   []string                  `json:"include_in_copy"`
		ExcludeFromCopy []string                  `json:"exclude_from_copy"`
		ExtraArguments  map[string]extraArguments `json:"extra_arguments"`
	}
	Inputs      map[string]json.RawMessage
	Generate    map[string]generateBlock
	RemoteState *remoteState `json:"remote_state"`
	Dependency  map[string]dependencyBlock

	TerraformBinary string `json:"terraform_binary"`
	DownloadDir     string `json:"download_dir"`
	PreventDestroy  bool   `json:"prevent_destroy"`
	role
}

// role holds the attributes for assuming an AWS role.
type role struct {
	ARN         string `json:"iam_role,omitempty"`
	Duration    int    `json:"iam_assume_role_duration,omitempty"`
	SessionName string `json:"iam_assume_role_session_name,omitempty"`
	Token       string `json:"iam_web_identity_token,omitempty"`
}

type generateBlock struct {
	Path             string `json:"path"`
	Contents         string `json:"contents"`
	IfExists         string `json:"if_exists"`
	IfDisabled       string `json:"if_disabled,omitempty"`
	CommentPrefix    string `json:"comment_prefix"`
	Disable          bool   `json:"disable"`
	DisableSignature bool   `json:"disable_signature"`
	Format           *bool  `json:"hcl_fmt,omitempty"`
}

type remoteState struct {
	Backend     string          `json:"backend"`
	Config      json.RawMessage `json:"config"`
	Generate    *backendFile    `json:"generate"`
	DisableInit bool            `json:"disable_init"`
}

type backendFile struct {
	Path     string `json:"path"`
	IfExists string `json:"if_exists"`
}

type dependencyBlock struct {
	ConfigPath string `json:"config_path"`
	Enabled    *bool
	Skip       bool
	Mocks      map[string]json.RawMessage `json:"mock_outputs"`
	// MockedFor has renderCommand in place of the command that the unit was evaluated for.
	MockedFor []string `json:"mock_outputs_allowed_terraform_commands"`
}

func (d dependencyBlock) needsOutputs() bool { return !d.Skip && (d.Enabled == nil || *d.Enabled) }

func (d dependencyBlock) mayMock() bool {
	return d.Mocks != nil && (len(d.MockedFor) == 0 || slices.Contains(d.MockedFor, renderCommand))
}
