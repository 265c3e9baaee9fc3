package launch

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/environ"
)

// steering are the variables that would make Terraform write outside a sandbox, or run something else than it was
// asked to. So are those that begin with TF_CLI_ARGS or TF_LOG.
var steering = []string{
	"TF_DATA_DIR", "TF_WORKSPACE", "TF_PLUGIN_CACHE_DIR", "TF_REATTACH_PROVIDERS", "TF_TEMP_LOG_PATH",
	"TF_FORCE_LOCAL_BACKEND", "GOTRACEBACK", "PWD",
}

// TerraformEnv is the user's environment as a Terraform that tfbisect starts may have it.
func TerraformEnv(users environ.Overlay) map[string]string {
	env := users.All()
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "TF_CLI_ARGS") || strings.HasPrefix(name, "TF_LOG") ||
			slices.Contains(steering, name)
	})
	env["CHECKPOINT_DISABLE"] = "1"
	env["TF_IN_AUTOMATION"] = "1"
	env["TF_INPUT"] = "0"
	return env
}
