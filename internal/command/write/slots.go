package write

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/workspace"
)

// A scope is the files whose locals an expression can use.
type scope struct {
	draft  *Draft
	module *tflang.Module
}

// scopeOf reads the module that a file is part of. One of Terragrunt's stands alone.
func (d *Draft) scopeOf(path string) (scope, error) {
	options := tflang.ReadOptions{Dialect: tflang.DialectOf(d.root.session.Lab.CLI.Tofu)}
	if !tflang.IsConfigFile(filepath.Base(path)) {
		options.Only = []string{filepath.Base(path)}
	}
	m, err := tflang.ReadModule(filepath.Dir(path), options)
	return scope{d, m}, err
}

func (s scope) spanOf(at hcl.Range) (span, error) {
	parsed := s.module.File(filepath.Base(at.Filename))
	if parsed == nil {
		return span{}, changedError(at.Filename)
	}
	f, err := s.draft.openParsed(at.Filename, parsed)
	if err == nil && at.End.Byte > len(f.text) {
		err = changedError(at.Filename)
	}
	return span{f, at.Start.Byte, at.End.Byte}, err
}

// behind returns an expression and those of the locals that it uses, near or far.
func (s scope) behind(expr hcl.Expression) []hcl.Expression {
	locals := s.module.Locals()
	all := []hcl.Expression{expr}
	for i := 0; i < len(all); i++ {
		for _, ref := range all[i].Variables() {
			local := tflang.LocalAt(locals, ref)
			if local != nil && !slices.ContainsFunc(all, func(e hcl.Expression) bool { return e.Range() == local.Range() }) {
				all = append(all, local)
			}
		}
	}
	return all
}

// slotBehind returns the one quoted constraint that an expression is made from.
func (s scope) slotBehind(expr hcl.Expression) (_ slot, found bool, _ error) {
	var slots []slot
	for _, part := range s.behind(expr) {
		at, err := s.spanOf(part.Range())
		if err != nil {
			return slot{}, false, err
		}
		switch text := at.text(); {
		case len(part.Variables()) == 0 && strings.HasPrefix(text, `"`) && strings.HasSuffix(text, `"`):
			slots = append(slots, slot{span: span{at.file, at.start + 1, at.end - 1}, written: tflang.LiteralText(part)})
		case !onlyReference.MatchString(text):
			return slot{}, false, nil
		}
	}
	if len(slots) != 1 {
		return slot{}, false, nil
	}
	return slots[0], true, nil
}

var onlyReference = lazyregexp.New(`^("\$\{\s*)?local(\.[\w-]+|\[\\?"[\w-]+\\?"\])+(\s*\}")?$`)

// slotFor finds the text of a requirement on a provider, or on the CLI if that is zero.
func (d *Draft) slotFor(place workspace.Requirement, provider tfaddr.Provider, r rule) (_ slot, found bool, _ error) {
	path := d.root.pathOf(place.File)
	s, err := d.scopeOf(path)
	if err != nil {
		return slot{}, false, err
	}
	isPlace := func(at hcl.Range) bool { return at.Filename == path && at.Start.Line == place.Line }
	var written []hcl.Expression
	entries := s.module.RequiredProviders()
	for _, entry := range entries {
		switch {
		case !s.means(entry, provider):
		case entry.Version != nil:
			written = append(written, entry.Version)
		case isPlace(entry.Range) && entry.Source != nil:
			at, err := s.spanOf(entry.Source.Range())
			return newSlotAfter(at), err == nil, err
		}
	}
	arguments := tflang.Arguments(s.module.Blocks("terraform"), "required_version")
	if !provider.IsZero() {
		arguments = nil
	}
	for _, block := range s.module.Providers() {
		entry := entries[block.Name]
		entry.Name = block.Name
		if s.means(entry, provider) {
			arguments = append(arguments, tflang.Arguments(block.Blocks, "version")...)
		}
	}
	for _, argument := range arguments {
		written = append(written, argument.Expr)
	}
	for _, expr := range written {
		if slices.ContainsFunc(s.behind(expr), func(e hcl.Expression) bool { return isPlace(e.Range()) }) {
			return s.slotBehind(expr)
		}
	}
	return s.generatedSlot(path, place, r)
}

func (s scope) means(entry tflang.RequiredProvider, provider tfaddr.Provider) bool {
	address, err := entry.Address(s.draft.root.session.Lab.CLI.Tofu)
	return err == nil && address == provider
}

var (
	quotedConstraint = lazyregexp.New(`"([\s=!<>~]*v?\d[-+\w\s.,=!<>~]*)\\?"`)
	quotedLocal      = lazyregexp.New(`"\$\{\s*(local\.[\w.-]+)\s*\}\\?"`)
)

// generatedSlot finds a constraint by its line and its meaning, as in the text that a Terragrunt file generates.
func (s scope) generatedSlot(path string, place workspace.Requirement, r rule) (_ slot, found bool, _ error) {
	f, err := s.draft.open(path)
	if err != nil {
		return slot{}, false, err
	}
	line := f.line(place.Line)
	var slots []slot
	for _, match := range quotedConstraint.FindAllStringSubmatchIndex(line.text(), -1) {
		at := span{f, line.start + match[2], line.start + match[3]}
		slots = append(slots, slot{span: at, written: at.text()})
	}
	for _, match := range quotedLocal.FindAllStringSubmatch(line.text(), -1) {
		ref, _ := hclsyntax.ParseTraversalAbs([]byte(match[1]), path, hcl.InitialPos) // a broken one names no local
		if len(ref) < 2 {
			continue
		}
		if local := tflang.LocalAt(s.module.Locals(), ref); local != nil {
			if at, found, _ := s.slotBehind(local); found {
				slots = append(slots, at)
			}
		}
	}
	slots = slices.DeleteFunc(slots, func(at slot) bool { return !same(r.parse(at.written), place.Constraints) })
	if len(slots) != 1 {
		return slot{}, false, nil
	}
	return slots[0], true, nil
}

func same(a, b version.Constraints) bool {
	return len(a) > 0 && tflang.LockConstraints(a) == tflang.LockConstraints(b)
}

var sourceKey = lazyregexp.New(`^([ \t]*)source([ \t]*)=[ \t]*$`)

// newSlotAfter returns the place for a version beside the value of a source in an object.
func newSlotAfter(source span) slot {
	f := source.file
	at := slot{span: span{f, source.end, source.end}, before: `, version = "`, after: `"`}
	start, end := f.lineAround(source.start)
	key := sourceKey.FindStringSubmatch(f.text[start:source.start])
	rest := strings.TrimSpace(f.text[source.end:max(source.end, end)])
	switch {
	case tflang.IsJSON(f.path):
		at.before = `, "version": "`
	case key != nil && (rest == "" || strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "//")):
		at.span = span{f, end, end}
		at.before = fmt.Sprintf(`%sversion%s= "`, key[1], strings.Repeat(" ", max(1, len(key[2])-1)))
		at.after += f.newline()
	}
	return at
}

// wordBehind finds the places where a version or a tag stands in an expression, or in the locals that it uses.
func (s scope) wordBehind(expr hcl.Expression, word string) (found []span, _ error) {
	for _, part := range s.behind(expr) {
		at, err := s.spanOf(part.Range())
		if err != nil {
			return nil, err
		}
		found = append(found, at.words(word)...)
	}
	return found, nil
}

var (
	endsInWord   = lazyregexp.New(`[\w./-]$`)
	beginsInWord = lazyregexp.New(`^[\w./@:-]`)
)

// words returns where a word stands by itself in a span, and so is no part of a path, a login or a longer version.
func (s span) words(word string) (found []span) {
	text := s.text()
	for i := range len(text) {
		if !strings.HasPrefix(text[i:], word) {
			continue
		}
		before := strings.TrimSuffix(text[:i], "v")
		if !endsInWord.MatchString(before) && !beginsInWord.MatchString(text[i+len(word):]) {
			found = append(found, span{s.file, s.start + i, s.start + i + len(word)})
		}
	}
	return found
}
