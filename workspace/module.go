package workspace

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// module is what one directory declares, with its override files applied.
type module struct {
	dir   string
	tofu  bool
	files []textFile // as a sandbox has them
	tests []textFile // the root module's test files, if they were asked for

	requiredVersion []versionLimit
	backend         *tflang.Block // backend, cloud or state_store
	required        map[string]requirement
	dynamic         []tflang.RequiredProvider // not in required until a call has evaluated them
	configured      map[string][]versionLimit // provider blocks by local name
	resources       map[string]string         // [mode.]type.name to local provider name
	repeated        map[string]hcl.Attributes // the arguments of those resources that have count or for_each
	variables       tflang.Variables
	locals          hcl.Attributes
	calls           map[string]hcl.Attributes
	mention.Mentions
}

func (o Options) readOptions() tflang.ReadOptions {
	return tflang.ReadOptions{Dialect: tflang.DialectOf(o.Tofu), Edited: o.Edited}
}

func readModule(dir string, opts Options) (*module, error) {
	read, err := tflang.ReadModule(dir, opts.readOptions())
	if err := cmp.Or(err, read.CheckSettings()); err != nil {
		return nil, err
	}
	m := &module{
		dir: dir, tofu: opts.Tofu, files: sandboxFiles(read), variables: read.Variables(), locals: read.Locals(),
		resources: map[string]string{}, repeated: map[string]hcl.Attributes{}, calls: map[string]hcl.Attributes{},
	}
	if m.backend, err = read.Backend(); err != nil {
		return nil, err
	}
	if m.requiredVersion, err = readLimits(read.Blocks("terraform"), "required_version"); err != nil {
		return nil, err
	}
	if err := m.readProviders(read); err != nil {
		return nil, err
	}
	for _, call := range read.Calls() {
		if call.Attributes["source"] == nil {
			return nil, tflang.ErrorAt(call.Blocks[0].DefRange, "module %q has no source; add one", call.Name)
		}
		m.calls[call.Name] = call.Attributes
	}
	m.addResources(read.Blocks())
	for _, file := range read.Files {
		m.ScanFile(file.File)
	}
	return m, nil
}

func (m *module) addResources(blocks []*tflang.Block) {
	for _, b := range blocks {
		switch b.Type {
		case "resource", "data", "ephemeral", "action":
			m.addResource(b, b.Type, b.Labels[0], b.Labels[1])
		case "check":
			m.addResources(b.Nested(map[string]int{"data": 2}))
		case "import":
			m.addImport(b)
		}
	}
}

func (m *module) addResource(b *tflang.Block, mode, resourceType, name string) {
	key := strings.TrimPrefix(mode+"."+resourceType+"."+name, "resource.")
	args := b.Attributes()
	if args["count"] != nil || args["for_each"] != nil {
		m.repeated[key] = args
	}
	if attr := args["provider"]; attr != nil {
		m.resources[key] = referencedName(attr.Expr)
	}
	if m.resources[key] == "" {
		m.resources[key] = tflang.ImpliedProvider(resourceType)
	}
}

// addImport counts an import's target as a resource, since -generate-config-out needs no block for it.
func (m *module) addImport(b *tflang.Block) {
	if to := b.Attributes()["to"]; to != nil {
		steps, _ := hcl.AbsTraversalForExpr(to.Expr)
		if len(steps) == 2 && steps.RootName() != "module" {
			m.addResource(b, "resource", steps.RootName(), tflang.AttrName(steps))
		}
	}
}

// sandboxFiles blanks out whatever would tie a sandbox to the user's state or to one Terraform release.
func sandboxFiles(read *tflang.Module) (files []textFile) {
	texts := map[*tflang.File][]byte{}
	for _, file := range read.Files {
		texts[file] = bytes.Clone(file.Bytes)
		files = append(files, textFile{file.Name, texts[file]})
	}
	for _, b := range read.Blocks("terraform") {
		if attr := b.Attributes()["required_version"]; attr != nil {
			blank(texts[b.File], attr.NameRange, attr.Range)
		}
	}
	for _, b := range read.Settings("backend", "cloud", "state_store", "encryption") {
		blank(texts[b.File], b.TypeRange, b.Range)
	}
	return files
}

// blank removes a setting and keeps every line number. In JSON it is enough to
// turn the key into "//", which marks a comment.
func blank(text []byte, name, whole hcl.Range) {
	isJSON := tflang.IsJSON(name.Filename)
	if isJSON {
		whole = name
	}
	part := whole.SliceBytes(text)
	for i, c := range part {
		if c != '\n' && c != '\r' {
			part[i] = ' '
		}
	}
	if isJSON {
		copy(part, `"//"`)
	}
}
