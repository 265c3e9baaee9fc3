package terragrunt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A rewriter makes configuration files safe for Terragrunt to evaluate.
type rewriter struct {
	// self and socket say how to reach this process.
	self, socket string
	command      string
	mirror       *mirror
	// backendOnly also drops all that remote_state cannot depend on, dependencies above all.
	backendOnly bool
}

// A rewritten file, and what was seen in it.
type rewritten struct {
	text       []byte
	hooks      []string
	extraNames []string // of the extra_arguments blocks
	generators []generator
}

// An edit replaces the bytes of a range, which may be empty.
type edit struct {
	start, end int
	text       string
}

var needsRewriting = lazyregexp.New(`"(include|dependency|(before|after|error)_hook)"\s*:|read_terragrunt_config`)

func (r rewriter) rewrite(path string, text []byte) (rewritten, error) {
	if strings.HasSuffix(path, ".json") {
		if needsRewriting.Match(text) {
			return rewritten{}, fmt.Errorf("%s has includes, dependencies or hooks, which tfbisect can keep from "+
				"changing your files only in HCL's native syntax: write it as a .hcl file", path)
		}
		return rewritten{text: jsonString.ReplaceAllFunc(text, r.rewriteJSONString)}, nil
	}
	file, diags := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	if err := tflang.FirstError(diags); err != nil {
		return rewritten{}, err
	}
	body, _ := file.Body.(*hclsyntax.Body)
	var result rewritten
	edits := r.callEdits(body)
	if inputs := body.Attributes["inputs"]; inputs != nil && r.backendOnly {
		edits = append(edits, blank(text, inputs.Range()))
	}
	for _, block := range body.Blocks {
		switch {
		case r.backendOnly && slices.Contains([]string{"dependency", "dependencies", "generate"}, block.Type):
			edits = append(edits, blank(text, block.Range()))
		case block.Type == "include":
			if attr := block.Body.Attributes["path"]; attr != nil {
				edits = append(edits, r.askFor(quote(includedFile), attr.Expr)...)
			}
		case block.Type == "dependency":
			edits = append(edits, r.dependencyEdits(text, block.Body)...)
		case block.Type == "generate" && len(block.Labels) == 1:
			result.generators = append(result.generators, newGenerator(text, block))
		case block.Type == "terraform":
			for _, inner := range block.Body.Blocks {
				if strings.HasSuffix(inner.Type, "_hook") {
					edits = append(edits, blank(text, inner.Range()))
					result.hooks = append(result.hooks, inner.Labels...)
				} else if inner.Type == "extra_arguments" {
					result.extraNames = append(result.extraNames, inner.Labels...)
				}
			}
		}
	}
	result.text = applyEdits(text, edits)
	return result, nil
}

var jsonString = lazyregexp.New(`"(?:[^"\\]|\\.)*"`)

// rewriteJSONString edits the calls in a string of HCL's JSON syntax. A faulty one is left for Terragrunt to report.
func (r rewriter) rewriteJSONString(quoted []byte) []byte {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return quoted
	}
	template, diags := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return quoted
	}
	edits := r.callEdits(template)
	if len(edits) == 0 {
		return quoted
	}
	result, _ := json.Marshal(string(applyEdits([]byte(text), edits))) // cannot fail on a string
	return result
}

// pathFunctions return an absolute path, which would lead into the mirror.
var pathFunctions = []string{
	"abspath", "find_in_parent_folders", "get_original_terragrunt_dir", "get_parent_terragrunt_dir",
	"get_repo_root", "get_terragrunt_dir",
}

// callEdits redirects read_terragrunt_config, and fixes the functions that would give away `render` or the mirror.
func (r rewriter) callEdits(body hclsyntax.Node) (edits []edit) {
	constants := map[string]string{
		"get_terraform_command":  quote(r.command),
		"get_terraform_cli_args": "[" + quote(r.command) + "]",
		"get_working_dir":        quote("."),
	}
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		call, ok := node.(*hclsyntax.FunctionCallExpr)
		switch {
		case !ok:
		case call.Name == "read_terragrunt_config" && len(call.Args) > 0:
			edits = append(edits, r.askFor(quote(readFile), call.Args[0])...)
		case call.Name == "run_cmd":
			edits = append(edits, r.runCmdEdit(call))
		case slices.Contains(pathFunctions, call.Name):
			after := fmt.Sprintf("), %s, %s)", quote(filepath.ToSlash(r.mirror.top)), quote(r.mirror.volume))
			edits = append(edits, replacing(call.NameRange, "replace("+call.Name), replacing(call.CloseParenRange, after))
		case constants[call.Name] != "" && len(call.Args) == 0:
			edits = append(edits, replacing(call.Range(), constants[call.Name]))
		}
		return nil
	})
	return edits
}

// dependencyEdits points a dependency at a stand-in. The rest of the block stays, so mocks merge as ever.
func (r rewriter) dependencyEdits(text []byte, body *hclsyntax.Body) (edits []edit) {
	sourceOf := func(name, otherwise string) string {
		if attr := body.Attributes[name]; attr != nil {
			at := attr.Expr.Range()
			inner := slices.DeleteFunc(r.callEdits(body), func(e edit) bool {
				return e.start < at.Start.Byte || e.end > at.End.Byte
			})
			return fmt.Sprintf("coalesce(%s, %s)", applyEdits(text[:at.End.Byte], inner)[at.Start.Byte:], otherwise)
		}
		return otherwise
	}
	if attr := body.Attributes["config_path"]; attr != nil {
		kind := fmt.Sprintf("%s && !%s ? %s : %s",
			sourceOf("enabled", "true"), sourceOf("skip_outputs", "false"),
			quote(dependencyOutputs), quote(unusedDependency))
		edits = r.askFor(kind, attr.Expr)
	}
	if attr := body.Attributes["mock_outputs_allowed_terraform_commands"]; attr != nil {
		after := fmt.Sprintf(", []) : c == %s ? %s : c]", quote(r.command), quote(renderCommand))
		edits = append(edits, wrap("[for c in coalesce(", attr.Expr, after)...)
	}
	return edits
}

// askFor has Terragrunt send a path to this process, and use the answer. kind is an expression.
func (r rewriter) askFor(kind string, path hclsyntax.Expression) []edit {
	return wrap(fmt.Sprintf(`run_cmd("--terragrunt-quiet", %s, %s, %s, %s, get_terragrunt_dir(), coalesce(`,
		quote(r.self), quote(askArg), quote(r.socket), kind), path, `, "."))`)
}

func replacing(at hcl.Range, text string) edit { return edit{at.Start.Byte, at.End.Byte, text} }

func wrap(before string, expr hclsyntax.Expression, after string) []edit {
	start := expr.Range().Start.Byte
	end := expr.Range().End.Byte
	return []edit{{start, start, before}, {end, end, after}}
}

// blank removes a range but for its line ends, so that Terragrunt's errors name the right lines.
func blank(text []byte, at hcl.Range) edit {
	return edit{at.Start.Byte, at.End.Byte, strings.Repeat("\n", bytes.Count(at.SliceBytes(text), []byte("\n")))}
}

// applyEdits leaves out an edit that lies within an earlier one's range.
func applyEdits(text []byte, edits []edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var result []byte
	done := 0
	for _, e := range edits {
		if e.start >= done {
			result = append(append(result, text[done:e.start]...), e.text...)
			done = e.end
		}
	}
	return append(result, text[done:]...)
}

func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }
