package minimize

import (
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A value is given to a root variable through a file: a private one if it is secret, else terraform.tfvars.
type value struct {
	cty.Value
	secret bool
}

func (b *block) is(flag string) bool {
	v, ok := b.constant(flag)
	return ok && (v.RawEquals(cty.True) || v.RawEquals(cty.StringVal("true")))
}

// looksSecret errs towards withholding, which costs the example nothing but a line that says so.
func looksSecret(name string) bool { return credential.HintOf(name) >= credential.Likely }

func secretByName(b *block) bool {
	return looksSecret(b.name()) || b.kind == "variable" && (b.is("sensitive") || b.is("ephemeral"))
}

// leaves calls visit with the text of each string and number in v, and whether a key above it looks secret.
func leaves(v cty.Value, marked bool, visit func(text string, marked bool)) {
	switch {
	case v.IsNull():
	case v.Type() == cty.String:
		visit(v.AsString(), marked)
	case v.Type() == cty.Number:
		visit(v.AsBigFloat().Text('f', -1), marked)
	case v.CanIterateElements():
		for key, element := range v.Elements() {
			leaves(element, marked || key.Type() == cty.String && looksSecret(key.AsString()), visit)
		}
	}
}

// isSecret judges a variable's value. Null, booleans and empty values hide nothing, and are often the very trigger.
func (o *origin) isSecret(defs []*block, v cty.Value) (secret bool) {
	leaves(v, slices.ContainsFunc(defs, secretByName), func(text string, marked bool) {
		secret = secret || text != "" && (marked || len(o.in.Masker.Find(text)) > 0)
	})
	return secret
}

// last returns the last of a variable's blocks that sets an argument, as overrides come last.
func last(defs []*block, argument string) *block {
	for _, b := range slices.Backward(defs) {
		if b.attrs[argument] != nil {
			return b
		}
	}
	return defs[0]
}

func (l *loader) change(id string, edit func(*block) *block) {
	for i, b := range l.blocks {
		if b.id == id {
			l.blocks[i] = edit(b)
		}
	}
	l.indexed = nil
}

// withholdChildDefaults turns each secret default of a child module into a root variable that the calls pass down.
func (l *loader) withholdChildDefaults() {
	for _, variable := range l.ids(func(b *block) bool { return b.kind == "variable" && b.dir() != l.root }) {
		defs := l.index().byID[variable]
		if v, ok := last(defs, "default").constant("default"); ok && l.isSecret(defs, v) {
			l.change(variable, func(b *block) *block { return b.unset("default") })
			l.passDown(defs[0].dir(), defs[0].name(), v)
		}
	}
}

func (l *loader) passDown(dir, name string, v cty.Value) {
	if dir == l.root {
		l.values[name] = value{v, true}
		return
	}
	for _, call := range l.index().callers[dir] {
		if last(l.index().byID[call.id], name).attrs[name] != nil {
			continue
		}
		outer := call.name() + "_" + name
		for l.has(id(call.dir(), "var", outer)) {
			outer += "_"
		}
		file := call.file
		if call.syntax == nil || tflang.IsOverride(file) {
			file = path.Join(call.dir(), "withheld.tf")
		}
		declared, err := parseBlock(file, fmt.Appendf(nil, "variable %s {}", quote(outer)), 0)
		if err != nil {
			continue
		}
		l.blocks = append(l.blocks, declared)
		l.change(call.id, func(b *block) *block { return b.setToVariable(name, outer) })
		l.passDown(call.dir(), outer, v)
	}
}

// readValues makes each root variable's value its default, so that the example runs by itself, unless it is secret.
func (l *loader) readValues() error {
	var flags []tflang.VarFlag
	for _, name := range l.varFiles() {
		flags = append(flags, tflang.VarFlag{File: name})
	}
	inputs, err := l.variables.ReadInputs(l.in.Dir, l.lookupEnv, flags)
	if err != nil {
		return err
	}
	given := inputs.Values()
	for _, variable := range l.ids(func(b *block) bool { return b.kind == "variable" && b.dir() == l.root }) {
		defs := l.index().byID[variable]
		name := defs[0].name()
		fallback, hasDefault := last(defs, "default").constant("default")
		env, inEnv := inputs.Env[name]
		v, ok := given[name]
		// The environment would beat a default in every attempt, as it does not beat a file.
		shadowed := inEnv && !env.RawEquals(v)
		nullable := last(defs, "nullable")
		if !ok || v.IsNull() && nullable.attrs["nullable"] != nil && !nullable.is("nullable") {
			v = fallback
			if !hasDefault {
				continue
			}
		}
		secret := l.isSecret(defs, v)
		if !secret && !shadowed && hasDefault && len(defs) == 1 && v.RawEquals(fallback) {
			continue
		}
		if secret || shadowed {
			l.values[name] = value{v, secret}
		}
		l.change(variable, func(b *block) *block {
			if b == defs[0] && !secret && !shadowed {
				return b.set("default", v)
			}
			return b.unset("default")
		})
	}
	return nil
}

func (o *origin) lookupEnv(name string) (string, bool) {
	if o.in.Env == nil {
		return os.LookupEnv(name)
	}
	value, ok := o.in.Env[name]
	return value, ok
}

func (o *origin) varFiles() (names []string) {
	for _, name := range o.in.VarFiles {
		names = append(names, disk.Resolve(o.in.Dir, name))
	}
	return names
}
