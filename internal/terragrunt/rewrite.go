package terragrunt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/tflang"
)

// A rewriter makes configuration files safe for Terragrunt to evaluate.
type rewriter struct {
	// self and socket say how to reach this process.
	self, socket string
	command      string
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
		return rewritten{text: text}, nil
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

// callEdits redirects read_terragrunt_config, and fixes the functions that would give away `render`.
func (r rewriter) callEdits(body *hclsyntax.Body) (edits []edit) {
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
		case constants[call.Name] != "" && len(call.Args) == 0:
			edits = append(edits, edit{call.Range().Start.Byte, call.Range().End.Byte, constants[call.Name]})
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

func wrap(before string, expr hclsyntax.Expression, after string) []edit {
	start, end := expr.Range().Start.Byte, expr.Range().End.Byte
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
			result, done = append(append(result, text[done:e.start]...), e.text...), e.end
		}
	}
	return append(result, text[done:]...)
}

func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }
