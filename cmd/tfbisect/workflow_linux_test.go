package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An actionFile is what a job understands of action.yml. Any other key fails the test.
type actionFile struct {
	Name, Description string
	Branding          map[string]string
	Inputs            map[string]struct{ Description, Default string }
	Outputs           map[string]struct{ Description, Value string }
	Runs              struct {
		Using string
		Steps []actionStep
	}
}

type actionStep struct {
	Name, ID, If, Shell, Run, Uses string
	Env, With                      map[string]string
	ContinueOnError                bool `yaml:"continue-on-error"`
}

// A job runs the steps of action.yml as GitHub's runner would.
type job struct {
	*lab
	workspace, temp string
	// context holds what expressions can name, such as "inputs.token".
	context map[string]string
	caches  *actionsCache

	failed       bool
	log, summary string
	outputs      map[string]string
	// used lists the other actions that were run.
	used []string
}

// An actionsCache keeps each entry in a directory named as its key.
type actionsCache struct {
	dir  string
	keys []string
}

func (j *job) runAction(root string, inputs map[string]string) {
	j.Helper()
	var action actionFile
	decoder := yaml.NewDecoder(strings.NewReader(read(j.T, filepath.Join(root, "action.yml"))))
	decoder.KnownFields(true)
	j.must(decoder.Decode(&action))
	for name, input := range action.Inputs {
		j.context["inputs."+name] = cmp.Or(inputs[name], j.expand(input.Default))
	}
	for _, step := range action.Runs.Steps {
		condition := strings.Trim(step.If, "${} ")
		if j.failed && condition != "!cancelled()" || condition != "" && j.evaluate(condition) != "true" {
			j.context["steps."+step.ID+".outcome"] = "skipped"
			continue
		}
		outcome := "success"
		if step.Uses != "" {
			j.useCache(step)
		} else if j.runScript(root, step) != nil {
			outcome = "failure"
			j.failed = j.failed || !step.ContinueOnError
		}
		j.context["steps."+step.ID+".outcome"] = outcome
	}
	j.outputs = map[string]string{}
	for name, output := range action.Outputs {
		j.outputs[name] = j.expand(output.Value)
	}
}

func (j *job) runScript(root string, step actionStep) error {
	if step.Shell != "bash" || strings.Contains(step.Run, "${{") {
		j.Fatalf("%s: a step must be bash, with no expression in its code", step.Name)
	}
	dir := j.TempDir()
	cmd := exec.CommandContext(j.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	cmd.Dir = j.workspace
	cmd.Env = append([]string{"GITHUB_ACTION_PATH=" + root}, j.env...)
	for _, name := range []string{"GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH"} {
		j.must(os.WriteFile(filepath.Join(dir, name), nil, 0o644))
		cmd.Env = append(cmd.Env, name+"="+filepath.Join(dir, name))
	}
	for name, value := range step.Env {
		cmd.Env = append(cmd.Env, name+"="+j.expand(value))
	}
	log, err := cmd.CombinedOutput()
	j.log += string(log)
	j.summary += read(j.T, filepath.Join(dir, "GITHUB_STEP_SUMMARY"))
	for line := range strings.Lines(read(j.T, filepath.Join(dir, "GITHUB_OUTPUT"))) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		j.context["steps."+step.ID+".outputs."+name] = value
	}
	return err
}

func (j *job) useCache(step actionStep) {
	name, _, _ := strings.Cut(step.Uses, "@")
	j.used = append(j.used, name)
	copyPaths := func(from, to string) {
		for path := range strings.Lines(j.expand(step.With["path"])) {
			cmd := exec.Command("cp", "-R", "--parents", strings.TrimSpace(strings.TrimPrefix(path, j.temp+"/")), to)
			cmd.Dir = from
			j.must(cmd.Run())
		}
	}
	switch name {
	case "actions/cache/save":
		key := j.expand(step.With["key"])
		j.must(os.Mkdir(filepath.Join(j.caches.dir, key), 0o755))
		copyPaths(j.temp, filepath.Join(j.caches.dir, key))
		j.caches.keys = append([]string{key}, j.caches.keys...)
	case "actions/cache/restore":
		for _, key := range j.caches.keys {
			if strings.HasPrefix(key, j.expand(step.With["restore-keys"])) {
				copyPaths(filepath.Join(j.caches.dir, key), j.temp)
				j.context["steps."+step.ID+".outputs.cache-matched-key"] = key
				return
			}
		}
	default:
		j.Fatalf("nothing stands in for %s", step.Uses)
	}
}

func (j *job) expand(text string) string {
	return regexp.MustCompile(`\$\{\{.*?\}\}`).ReplaceAllStringFunc(text, func(expression string) string {
		return j.evaluate(strings.Trim(expression, "${}"))
	})
}

// evaluate knows as much of GitHub's expressions as action.yml uses.
func (j *job) evaluate(expression string) string {
	for _, operator := range []string{"||", "&&", "==", "!="} {
		before, after, found := strings.Cut(expression, operator)
		if !found {
			continue
		}
		left := j.evaluate(before)
		right := j.evaluate(after)
		switch operator {
		case "||":
			return cmp.Or(left, right)
		case "&&":
			return strconv.FormatBool(left == "true" && right == "true")
		}
		return strconv.FormatBool((left == right) == (operator == "=="))
	}
	expression = strings.TrimSpace(expression)
	value, known := j.context[expression]
	switch {
	case expression == "!cancelled()":
		return "true"
	case strings.HasPrefix(expression, "'"):
		return strings.Trim(expression, "'")
	case !known && !strings.HasPrefix(expression, "steps."):
		j.Fatalf("unknown expression %q", expression)
	}
	return value
}

// obeyed returns the lines of the log in which the runner would look for commands.
func (j *job) obeyed() (text string) {
	resume := ""
	for line := range strings.Lines(j.log) {
		token, stops := strings.CutPrefix(strings.TrimSpace(line), "::stop-commands::")
		switch {
		case resume == "" && stops:
			resume = "::" + token + "::\n"
		case resume == "":
			text += line
		case line == resume:
			resume = ""
		}
	}
	return text
}
