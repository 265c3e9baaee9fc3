package issue

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A snippet is a block or a top-level attribute, where it stood in the text.
type snippet struct {
	label
	// at is its first line.
	at     line
	source []byte
	block  *hclsyntax.Block
	// attribute is set instead of block, and siblings then names all those of its fence.
	attribute *hclsyntax.Attribute
	siblings  []string
	// fault is set instead of both, for a block that cannot be parsed.
	fault string
}

func (s snippet) text(r hcl.Range) string { return string(r.SliceBytes(s.source)) }

// A pastedFile is a fence that holds no configuration, and has a file's name before it.
type pastedFile struct {
	name, content string
	line          int
}

// code is all the code in a text, before any of it is chosen.
type code struct {
	blocks, values, locks []snippet
	// tests are the files for `terraform test`.
	tests, others []pastedFile
	state         string
	stateLine     int
	// elided are the lines of nothing but dots, which were dropped. fragments begin blocks that lack their parent.
	elided, fragments []int
	// taken holds the numbers of the lines that are code.
	taken map[int]bool
}

const (
	// maxParsed is what GitHub takes in one post. With maxDepth, it bounds the parser's recursion.
	maxParsed = 64 << 10
	maxDepth  = 200
	// maxBlocks bounds the work on a text that is no bug report.
	maxBlocks = 1000
)

var (
	blockStart = lazyregexp.New(`^\s*(?:(?:resource|data|ephemeral|action)(?:\s+["“]?[\w<>*.-]+["”]?){2}|` +
		`(?:module|provider|variable|output|check)\s+["“]?[\w./-]+["”]?|terraform|locals|import|moved|removed)\s*\{`)
	// printedBlock is the comment that a plan, or `terraform show`, puts before a resource.
	printedBlock = lazyregexp.New(`^\s*# (?:\S+\.\S+(?::$|: \(| (?:will be|must be|has|is tainted))|` +
		`\((?:moved|imported|config) )`)
	elision = lazyregexp.New(`^\s*[\[(<]?(?:\.{2,}|…|snip)[\])>]?$`)
)

func findCode(passages []passage) *code {
	c := &code{taken: map[int]bool{}}
	for i, p := range passages {
		if c.isTooMuch() {
			break
		}
		if !p.fenced {
			c.scan(p.lines, labelOf(nil, p))
			continue
		}
		l := labelOf(passages[i-1].lines, p)
		pasted := pastedFile{content: textOf(p.lines), line: p.lines[0].number}
		pasted.name = l.file
		switch body, _ := parse(p.lines); {
		case isState(pasted.content):
			c.state = pasted.content
			c.stateLine = pasted.line
			c.take(p.lines)
		case body != nil && slices.ContainsFunc(body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "run" }):
			c.tests = append(c.tests, pasted)
			c.take(p.lines)
		case l.file != "" && !isTerraformFile(l.file) && !slices.ContainsFunc(p.lines, startsBlock):
			c.others = append(c.others, pasted)
		case body != nil:
			c.add(p.lines, body, l)
		default:
			c.scan(p.lines, l)
		}
	}
	return c
}

func (c *code) isTooMuch() bool { return len(c.blocks) > maxBlocks }

func isTerraformFile(name string) bool {
	return slices.Contains([]string{".tf", ".tofu", ".tfvars", ".hcl"}, path.Ext(name))
}

func startsBlock(l line) bool { return blockStart.MatchString(l.text) }

func isState(text string) bool {
	state, err := tfstate.Parse([]byte(text))
	return err == nil && state.Lineage != "" && state.Resources != nil
}

// sourceOf leaves out the dots that stand for what the reporter cut.
func sourceOf(lines []line) []byte {
	var source []byte
	for _, l := range lines {
		if !elision.MatchString(l.text) {
			source = append(source, l.text...)
		}
		source = append(source, '\n')
	}
	return source
}

// parse returns the body that the lines make up, or else what is wrong with them.
func parse(lines []line) (_ *hclsyntax.Body, fault string) {
	source := sourceOf(lines)
	if len(source) > maxParsed || depthOf(source) > maxDepth {
		return nil, "it is too long, or nested too deeply"
	}
	file, diags := hclsyntax.ParseConfig(source, "", hcl.InitialPos)
	if !diags.HasErrors() {
		return file.Body.(*hclsyntax.Body), ""
	}
	if at := diags[0].Subject; at != nil {
		return nil, fmt.Sprintf("line %d: %s", lines[min(at.Start.Line, len(lines))-1].number, diags[0].Summary)
	}
	return nil, diags[0].Summary
}

// depthOf returns how many brackets, and signs before them, are open at most.
func depthOf(source []byte) (deepest int) {
	tokens, _ := hclsyntax.LexConfig(source, "", hcl.InitialPos)
	depth := 0
	signs := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen,
			hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus:
			signs++
		default:
			signs = 0
		}
		deepest = max(deepest, depth+signs)
	}
	return deepest
}

// add takes the blocks and attributes of lines that are HCL throughout.
func (c *code) add(lines []line, body *hclsyntax.Body, l label) {
	source := sourceOf(lines)
	done := 0
	var siblings []string
	for name := range body.Attributes {
		siblings = append(siblings, name)
	}
	for _, node := range inOrder(body) {
		first := node.Range().Start.Line - 1
		end := node.Range().End.Line
		gap := lines[min(done, first):first]
		l = l.after(gap)
		done = end
		s := snippet{label: l, at: lines[first], source: source}
		switch node := node.(type) {
		case *hclsyntax.Attribute:
			s.attribute = node
			s.siblings = siblings
			c.values = append(c.values, s)
		case *hclsyntax.Block:
			s.block = node
			if !wasPrinted(gap) {
				c.addBlock(s, lines[first:end])
			}
		}
	}
}

func (c *code) addBlock(s snippet, lines []line) {
	labels, known := tflang.BlockLabels[s.block.Type]
	switch {
	case !known || labels != len(s.block.Labels):
		c.fragments = append(c.fragments, s.at.number)
		return
	case s.block.Type == "provider" && strings.Contains(s.block.Labels[0], "/"):
		c.locks = append(c.locks, s)
	default:
		c.blocks = append(c.blocks, s)
	}
	c.take(lines)
	for _, l := range lines {
		if elision.MatchString(l.text) {
			c.elided = append(c.elided, l.number)
		}
	}
}

// inOrder lists a body's attributes and blocks as they were written.
func inOrder(body *hclsyntax.Body) (nodes []hclsyntax.Node) {
	for _, attribute := range body.Attributes {
		nodes = append(nodes, attribute)
	}
	for _, block := range body.Blocks {
		nodes = append(nodes, block)
	}
	slices.SortFunc(nodes, func(a, b hclsyntax.Node) int { return a.Range().Start.Byte - b.Range().Start.Byte })
	return nodes
}

// wasPrinted reports whether the block after these lines is Terraform's output.
func wasPrinted(gap []line) bool {
	if len(gap) == 0 {
		return false
	}
	last := gap[len(gap)-1].text
	return printedBlock.MatchString(last) && !fileName.MatchString(last)
}

// scan picks the blocks out of lines that hold other text too. A plan's blocks begin
// with a sign, and an error's quotations with a number, so neither is among them.
func (c *code) scan(lines []line, l label) {
	for i, done := 0, 0; i < len(lines) && !c.isTooMuch(); i++ {
		if !startsBlock(lines[i]) {
			continue
		}
		gap := lines[done:i]
		block := blockAt(lines[i:])
		i += len(block) - 1
		l = l.after(gap)
		done = i + 1
		if wasPrinted(gap) {
			continue
		}
		if body, fault := parse(block); body != nil {
			c.add(block, body, l)
		} else {
			c.blocks = append(c.blocks, snippet{label: l, at: block[0], fault: fault})
		}
	}
}

// blockAt returns the block that lines begin with, up to its closing brace, or else up to the next block.
func blockAt(lines []line) []line {
	indent := func(l line) int { return len(l.text) - len(strings.TrimLeft(l.text, " \t")) }
	end := 1
	for size := 0; end < len(lines) && size < maxParsed; end++ {
		size += len(lines[end].text) + 1
		if indent(lines[end]) <= indent(lines[0]) && startsBlock(lines[end]) {
			break
		}
	}
	source := sourceOf(lines[:end])
	tokens, _ := hclsyntax.LexConfig(source[:min(len(source), maxParsed)], "", hcl.InitialPos)
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace:
			depth++
		case hclsyntax.TokenCBrace:
			depth--
			if depth == 0 {
				block := slices.Clone(lines[:token.Range.End.Line])
				// What follows on the line is a fence or emphasis that was closed too early.
				lineStart := strings.LastIndexByte(string(source[:token.Range.End.Byte]), '\n') + 1
				block[len(block)-1].text = string(source[lineStart:token.Range.End.Byte])
				return block
			}
		}
	}
	return lines[:end]
}

func (c *code) take(lines []line) {
	for _, l := range lines {
		c.taken[l.number] = true
	}
}

// withoutCode returns the passages with the lines of the configuration left out.
func (c *code) withoutCode(passages []passage) []passage {
	passages = slices.Clone(passages)
	for i, p := range passages {
		passages[i].lines = slices.DeleteFunc(slices.Clone(p.lines), func(l line) bool { return c.taken[l.number] })
	}
	return passages
}
