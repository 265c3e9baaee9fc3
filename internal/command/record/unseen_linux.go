package record

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/recordable"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	// onLoopback matches an endpoint for which Go's HTTP client uses no proxy.
	onLoopback = lazyregexp.New(`(?i)^(\w+://([^/@]*@)?)?(localhost|127(\.\d+){3}|\[::1\])([:/]|$)`)
	// notAnAPI matches the settings that name a proxy, or a login which a replay does without.
	notAnAPI = lazyregexp.New(`(?i)proxy|msi_endpoint|metadata_service`)
)

// endpointWarnings are no gaps of the recording, as a provider may send even these calls to a proxy.
func (t *session) endpointWarnings() []string {
	var flags []tflang.VarFlag
	for _, name := range t.manifest.VarFiles {
		flags = append(flags, tflang.VarFlag{File: filepath.Join(t.tree.Top, filepath.FromSlash(name))})
	}
	return endpointWarnings(filepath.Join(t.tree.Top, t.manifest.Dir), flags, t.manifest.Settings)
}

// endpointWarnings names the root module's provider blocks, and the providers' variables, that lead past the recorder.
func endpointWarnings(dir string, flags []tflang.VarFlag, env map[string]string) (warnings []string) {
	const onLocalhost = "The endpoint in %s is on localhost, for which most providers use no proxy. " +
		"Such calls cannot be recorded or replayed; give it another host name."
	for name, value := range env {
		if isLocalAPI(name, value) {
			warnings = append(warnings, fmt.Sprintf(onLocalhost, name))
		}
	}
	root, _ := tflang.ReadModule(dir, tflang.ReadOptions{Dialect: tflang.Either}) // Terraform reports what is wrong
	scope := scopeOf(root, dir, flags)
	for _, block := range root.Blocks("provider") {
		if recordable.Obstacle(block.Labels[0]) != "" {
			continue // another host name would not help
		}
		name := fmt.Sprintf("provider %q", block.Labels[0])
		if hasArgument(block.Body, scope, isLocalAPI) {
			warnings = append(warnings, fmt.Sprintf(onLocalhost, name))
		}
		if hasArgument(block.Body, scope, isFixedLogin) {
			warnings = append(warnings, "A replay cannot log in at the msi_endpoint of "+name+"; set ARM_MSI_ENDPOINT instead.")
		}
	}
	return sortedSet(warnings)
}

func isLocalAPI(name, value string) bool {
	return onLoopback.MatchString(value) && !notAnAPI.MatchString(name)
}

func isFixedLogin(name, value string) bool { return name == "msi_endpoint" && value != "" }

// scopeOf has the values of the variables, and of the locals that need nothing else.
func scopeOf(root *tflang.Module, dir string, flags []tflang.VarFlag) *hcl.EvalContext {
	variables := root.Variables()
	values := map[string]cty.Value{}
	for name, variable := range variables {
		if variable.HasDefault {
			values[name] = variable.Default
		}
	}
	if inputs, err := variables.ReadInputs(dir, os.LookupEnv, flags); err == nil {
		maps.Copy(values, inputs.Values())
	}
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{"var": cty.ObjectVal(values)}}
	locals := map[string]cty.Value{}
	const longestChain = 4 // of locals that use each other
	for range longestChain {
		for name, attribute := range root.Locals() {
			locals[name], _ = attribute.Expr.Value(scope) // unknown where it fails
		}
		scope.Variables["local"] = cty.ObjectVal(locals)
	}
	return scope
}

// hasArgument reports whether any text in a block's arguments fits, at any depth.
func hasArgument(body hcl.Body, scope *hcl.EvalContext, fits func(name, text string) bool) (found bool) {
	attributes, _ := body.JustAttributes()
	for name, attribute := range attributes {
		value, _ := attribute.Expr.Value(scope)
		_ = cty.Walk(value, func(_ cty.Path, part cty.Value) (bool, error) {
			text, _ := tflang.AsString(part)
			found = found || fits(name, text)
			return true, nil
		})
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			found = found || hasArgument(block.Body, scope, fits)
		}
	}
	return found
}

// unrecordableResources says which resources below top pass the recorder by, though their provider is recorded.
func unrecordableResources(top string) (missing []string) {
	dirs := map[string]bool{} // the few that are worth parsing, as the command is waiting
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !tflang.IsConfigFile(entry.Name()) {
			return nil
		}
		text, _ := tflang.ReadText(path)
		mentioned := func(name string) bool { return bytes.Contains(text, []byte(name)) }
		if slices.ContainsFunc(recordable.GRPCResources, mentioned) {
			dirs[filepath.Dir(path)] = true
		}
		return nil
	})
	for dir := range dirs {
		m, _ := tflang.ReadModule(dir, tflang.ReadOptions{Dialect: tflang.Either}) // Terraform reports what is wrong
		for _, block := range m.Blocks("resource") {
			if slices.Contains(recordable.GRPCResources, block.Labels[0]) {
				missing = append(missing, recordable.Obstacle(block.Labels[0])+willNotReplay)
			}
		}
	}
	return sortedSet(missing)
}
