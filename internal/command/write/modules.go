package write

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

func (d *Draft) moveModules(ctx context.Context, selected Selection) error {
	for _, m := range selected.Moves {
		s, err := d.scopeOf(d.root.pathOf(m.Call.File))
		if err != nil {
			return err
		}
		if len(m.Call.Declared.Blocks) == 0 {
			if err := s.moveUnit(m); err != nil {
				return err
			}
			continue
		}
		// A unit's calls were read from a copy.
		calls := s.module.Calls()
		i := slices.IndexFunc(calls, m.isOf)
		if i < 0 {
			return m.byHand()
		}
		m.Call.Declared = calls[i]
		source := m.Call.Declared.Attributes["source"]
		var edited []span
		switch constraint := m.Call.Declared.Attributes["version"]; {
		case m.Target.Source == m.Call.Source && constraint != nil:
			edited, err = s.moveVersion(ctx, m, constraint.Expr, selected)
		case m.Target.Version == "" && withoutRef(m.Target.Source) == withoutRef(m.Call.Source):
			edited, err = s.moveRef(m, source.Expr)
		default:
			err = d.moveSource(m)
		}
		if err != nil {
			return err
		}
		if err := s.checkUnshared(edited, selected.Moves); err != nil {
			return err
		}
	}
	return nil
}

// isOf reports whether a call has the same name and the same text as the one that moves.
func (m Move) isOf(call tflang.Declaration) bool {
	return m.Call.Name == call.Name && slices.EqualFunc(m.Call.Declared.Blocks, call.Blocks, func(a, b *tflang.Block) bool {
		return bytes.Equal(a.File.Bytes, b.File.Bytes)
	})
}

func (m Move) byHand() error {
	return byHand(fmt.Sprintf("%s:%d", m.Call.File, m.Call.Line), strings.TrimSpace(m.Target.Source+" "+m.Target.Version))
}

// moveVersion edits a registry module's constraint. No lock file holds a module, so that alone must select it.
func (s scope) moveVersion(ctx context.Context, m Move, expr hcl.Expression, selected Selection) ([]span, error) {
	at, found, err := s.slotBehind(expr)
	if err != nil {
		return nil, err
	}
	if !found || m.To == nil {
		return nil, m.byHand()
	}
	offered, err := m.Subject.Offered(ctx, subject.Bounds{})
	if err != nil {
		return nil, err
	}
	wanted := demand{name: m.Call.Address, version: m.To, rule: asWritten, slots: []slot{at}}
	err = wanted.narrow(selected.Findings[m.Subject.Product], offered)
	s.draft.demands = append(s.draft.demands, wanted)
	return []span{at.span}, err
}

// refParameter is how a source names a git ref, or in Terragrunt a registry's version.
var refParameter = lazyregexp.New(`([?&](?:ref|version)=)([^&]*)`)

func withoutRef(source string) string { return refParameter.ReplaceAllString(source, "$1") }

func refOf(source string) string {
	match := refParameter.FindStringSubmatch(source)
	if match == nil {
		return ""
	}
	return match[2]
}

// moveRef edits the ref in a source, or the part of it that a local holds.
func (s scope) moveRef(m Move, expr hcl.Expression) ([]span, error) {
	for _, pair := range spellings(refOf(m.Call.Source), refOf(m.Target.Source)) {
		found, err := s.wordBehind(expr, pair.from)
		if err != nil {
			return nil, err
		}
		if len(found) == 1 && plainRef.MatchString(pair.to) {
			s.draft.edits = append(s.draft.edits, edit{found[0], pair.to})
			return found, nil
		}
	}
	return nil, s.draft.moveSource(m)
}

var (
	// plainRef needs no escape in any syntax.
	plainRef   = lazyregexp.New(`^[\w./%+-]+$`)
	refVersion = lazyregexp.New(`^(.*?)(\d+\.\d+\.\d+.*)$`)
)

type replacement struct{ from, to string }

// spellings returns the ways in which one ref may become another: whole, or by the version at its end.
func spellings(from, to string) (pairs []replacement) {
	if plain, err := url.QueryUnescape(to); err == nil && !strings.Contains(from, "%") && !strings.Contains(plain, "+") {
		to = plain
	}
	if from != "" {
		pairs = append(pairs, replacement{from, to})
	}
	old := refVersion.FindStringSubmatch(from)
	next := refVersion.FindStringSubmatch(to)
	if old != nil && next != nil && old[1] == next[1] {
		pairs = append(pairs, replacement{old[2], next[2]})
	}
	return pairs
}

// moveSource writes out a call's source and version, as they were run. It is for literals only.
func (d *Draft) moveSource(m Move) error {
	for _, name := range []string{"source", "version"} {
		if argument := m.Call.Declared.Attributes[name]; argument != nil && len(argument.Expr.Variables()) > 0 {
			return m.byHand()
		}
	}
	for _, secret := range credential.Within(m.Target.Source) {
		if !strings.Contains(m.Call.Source, secret) {
			return fmt.Errorf("the other source of %s holds a credential: put it back by hand", m.Call.Address)
		}
	}
	for _, e := range m.Call.EditsFor(m.Target) {
		f, err := d.openParsed(e.Range.Filename, e.File)
		if err != nil {
			return err
		}
		at := span{f, e.Range.Start.Byte, e.Range.End.Byte}
		start, end := f.lineAround(at.start)
		line := f.text[start:end]
		if e.Text == "" && strings.TrimSpace(line) == at.text() {
			at = span{f, start, end}
		}
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		d.edits = append(d.edits, edit{at, strings.ReplaceAll(e.Text, "\n", f.newline()+indent)})
	}
	return nil
}

// checkUnshared refuses an edit to a local that would also move a call which was tested as it is.
func (s scope) checkUnshared(edited []span, moves []Move) error {
	for _, call := range s.module.Calls() {
		if slices.ContainsFunc(moves, func(m Move) bool { return m.isOf(call) }) {
			continue
		}
		for _, part := range s.partsOf(call) {
			for _, at := range edited {
				if part.file.path == at.file.path && part.start <= at.start && at.end <= part.end {
					return fmt.Errorf("%s also gives module.%s its version, and that was tested as it is: "+
						"give each a local of its own", at, call.Name)
				}
			}
		}
	}
	return nil
}

// partsOf returns all the text that a call's source and version are made from.
func (s scope) partsOf(call tflang.Declaration) (parts []span) {
	for _, name := range []string{"source", "version"} {
		if call.Attributes[name] == nil {
			continue
		}
		for _, expr := range s.behind(call.Attributes[name].Expr) {
			if at, err := s.spanOf(expr.Range()); err == nil { // else it has changed, and nothing is written
				parts = append(parts, at)
			}
		}
	}
	return parts
}
