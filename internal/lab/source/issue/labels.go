package issue

import (
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A label is what the text before some code says about it.
type label struct {
	file string // as written; empty if none is named
	role role
}

// A role says how far code is the code that fails. Of two blocks with one name, the higher role is taken.
type role int

const (
	workaround role = iota - 2
	earlier
	failing // the default
)

var (
	fileName = lazyregexp.New(`[\w./\\-]*\w\.(?:tf|tofu|tfvars|hcl|` +
		`json|ya?ml|tpl|tftpl|tmpl|txt|sh|xml|pem|pub)\b`)
	notAFileLabel  = lazyregexp.New(`\bline \d|://`)
	saysWorkaround = lazyregexp.New(`(?i)\bwork(?:ed|ing)?[- ]?around|\b(?:fixed|solved) (?:it|this) (?:by|with)`)
	saysFailing    = lazyregexp.New(`(?i)\b(?:after|fail\w*|crash\w*|panic\w*|broken|breaks|errors?)\b|` +
		`n[o']t work`)
	saysEarlier = lazyregexp.New(`(?i)\b(?:before|works|worked|working|original\w*|initial\w*|old|expected|fine)\b`)
	commentLine = lazyregexp.New(`^\s*(?:#|//|/\*)`)
)

// labelOf reads the prose that ends where a passage begins.
func labelOf(before []line, p passage) label {
	var l label
	if len(p.lines) > 0 {
		l = l.withRole(p.lines[0].heading, true)
	}
	return l.after(before).withFile(p.info)
}

// after returns the label once it has been changed by the lines that come before a block.
func (l label) after(gap []line) label {
	const nearest = 2
	gap = slices.DeleteFunc(slices.Clone(gap), func(g line) bool { return strings.Trim(g.text, " \t#/*=-") == "" })
	for _, g := range gap[max(0, len(gap)-nearest):] {
		// A comment may speak of a workaround for something else, and of any file.
		isComment := commentLine.MatchString(g.text) && !markedHeading.MatchString(g.text)
		if !isComment || len(strings.Fields(g.text)) <= 4 {
			l = l.withFile(g.text)
		}
		l = l.withRole(g.text, !isComment)
	}
	return l
}

func (l label) withFile(text string) label {
	if names := fileName.FindAllString(text, 2); len(names) == 1 && !notAFileLabel.MatchString(text) {
		l.file = strings.ReplaceAll(names[0], `\`, "/")
	}
	return l
}

func (l label) withRole(text string, isProse bool) label {
	switch {
	case isProse && saysWorkaround.MatchString(text):
		l.role = workaround
	case l.role == workaround:
	case saysFailing.MatchString(text):
		l.role = failing
	case saysEarlier.MatchString(text):
		l.role = earlier
	}
	return l
}

// dir is the file's directory, as one that lies below the root module.
func (l label) dir() string { return below(path.Dir(l.file)) }

// below takes off a path whatever leads upwards or to the root. It returns "." for what is left of "..".
func below(name string) string { return path.Join(".", path.Clean("/"+name)) }
