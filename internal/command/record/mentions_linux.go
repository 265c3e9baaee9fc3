package record

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/awsconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// envVariables returns the values that TF_VAR_ gives to a root module's variables.
// Others in the environment may be any project's secrets.
func envVariables(dir string, tofu bool, env map[string]string) (map[string]string, error) {
	root, err := tflang.ReadModule(dir, tflang.ReadOptions{Dialect: tflang.DialectOf(tofu)})
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for name := range root.Variables() {
		if value, ok := env["TF_VAR_"+name]; ok {
			values[name] = value
		}
	}
	return values, nil
}

// awsProfiles gives the regions of the profiles that the files below top, or the variables, name.
func awsProfiles(top string, variables, env map[string]string) map[string]string {
	regions := awsconfig.Read(env).Regions
	named := map[string]string{}
	delete(regions, "default")
	lookIn := func(text string) {
		for profile, region := range regions {
			if text == profile || strings.Contains(text, `"`+profile+`"`) {
				named[profile] = region
			}
		}
	}
	for _, value := range variables {
		lookIn(value)
	}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || len(regions) == 0 {
			return nil
		}
		if tflang.IsConfigFile(entry.Name()) || strings.Contains(entry.Name(), ".tfvars") {
			text, _ := tflang.ReadText(path)
			lookIn(string(text))
		}
		return nil
	})
	return named
}
