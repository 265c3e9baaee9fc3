package tflang

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A Module is the configuration files of one directory, in the order in which they apply.
type Module struct{ Files []*File }

// A File is a configuration file. Its Bytes are UTF-8, and its ranges carry the path by which it was read.
type File struct {
	*hcl.File
	Name string // the base name
	// Override is set if its blocks are laid over those of the files before it.
	Override bool

	blocks []*Block
}

// A Block is a block as one file has it.
type Block struct {
	*hcl.Block
	File *File
	// Range takes in the braces. JSON has no such range, so there it is DefRange.
	Range hcl.Range
}

// ReadOptions say how to read a module. The zero value reads it as Terraform does.
type ReadOptions struct {
	Dialect Dialect
	// Only, unless it is empty, holds the base names of the files to read, whatever they are called.
	Only []string
	// Edited holds texts that stand in for files, by path.
	Edited map[string][]byte
}

// BlockLabels gives the number of labels of each type of top-level block.
var BlockLabels = map[string]int{
	"resource": 2, "data": 2, "ephemeral": 2, "action": 2,
	"module": 1, "provider": 1, "variable": 1, "output": 1, "check": 1,
	"terraform": 0, "locals": 0, "import": 0, "moved": 0, "removed": 0,
}

// ReadModule reads the module in dir. With an error, which is the first, the module still has all that could be read.
func ReadModule(dir string, opts ReadOptions) (*Module, error) {
	m := &Module{}
	names, err := fileNames(dir)
	if err != nil {
		return m, fmt.Errorf("cannot read a module's directory: %w", err)
	}
	names = orderConfigFiles(names, opts.Dialect)
	if len(opts.Only) > 0 {
		names = opts.Only
	}
	var first error
	for _, name := range names {
		parsed, err := opts.ParseFile(filepath.Join(dir, name))
		first = cmp.Or(first, err)
		if parsed == nil {
			continue
		}
		file := &File{File: parsed, Name: name, Override: IsOverride(name) || hasTwin(name, names)}
		file.blocks, err = file.blocksIn(file.Body, BlockLabels)
		first = cmp.Or(first, err)
		m.Files = append(m.Files, file)
	}
	return m, first
}

// ParseFile parses a file, or the text that stands in for it.
func (o ReadOptions) ParseFile(path string) (*hcl.File, error) {
	if text, isEdited := o.Edited[path]; isEdited {
		file, diags := Parse(text, path)
		return file, FirstError(diags)
	}
	return ParseFile(path)
}

// Blocks lists the top-level blocks of these types, or all if none is given. Those of override files come last.
func (m *Module) Blocks(types ...string) (blocks []*Block) {
	for _, file := range m.Files {
		for _, b := range file.blocks {
			if len(types) == 0 || slices.Contains(types, b.Type) {
				blocks = append(blocks, b)
			}
		}
	}
	return blocks
}

// Nested lists the blocks in b of the types whose numbers of labels are given. Malformed ones are left out.
func (b *Block) Nested(labels map[string]int) []*Block {
	blocks, _ := b.File.blocksIn(b.Body, labels)
	return blocks
}

// Attributes returns the arguments of b. In JSON, nested blocks are among them.
func (b *Block) Attributes() hcl.Attributes {
	attributes, _ := b.Body.JustAttributes() // which objects to nested blocks, and still gives the rest
	return attributes
}

// Text is the text of a literal argument, and empty for any other.
func (b *Block) Text(name string) string { return attributeText(b.Attributes()[name]) }

func attributeText(attribute *hcl.Attribute) string {
	if attribute == nil {
		return ""
	}
	return LiteralText(attribute.Expr)
}

func (f *File) blocksIn(body hcl.Body, labels map[string]int) ([]*Block, error) {
	content, _, diags := body.PartialContent(BlockSchema(labels))
	ranges := map[hcl.Range]hcl.Range{}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, b := range native.Blocks {
			ranges[b.TypeRange] = b.Range()
		}
	}
	var blocks []*Block
	for _, b := range content.Blocks {
		blocks = append(blocks, &Block{Block: b, File: f, Range: cmp.Or(ranges[b.TypeRange], b.DefRange)})
	}
	return blocks, FirstError(diags)
}

// BlockSchema makes a schema of block types and their numbers of labels.
func BlockSchema(labels map[string]int) *hcl.BodySchema {
	schema := &hcl.BodySchema{}
	for blockType, count := range labels {
		names := []string{"type", "name"}[2-count:]
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: blockType, LabelNames: names})
	}
	return schema
}

// ErrorAt puts a file and a line before an error.
func ErrorAt(r hcl.Range, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", r.Filename, r.Start.Line, fmt.Errorf(format, args...))
}
