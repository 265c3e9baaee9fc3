// Package changelog finds what a provider's changelog says of some resource types between two releases.
// The text is a stranger's: it is only ever quoted.
package changelog

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A section is what a changelog lists under one release.
type section struct {
	version *version.Version
	entries []string
}

var (
	heading        = lazyregexp.New(`^(#{1,6})\s+(.*)`)
	releaseHeading = lazyregexp.New(`^(?i:version |release )?\[?v?(\d+\.\d+\.\d+(?:-[A-Za-z][\w.]*)?)\b`)
	bullet         = lazyregexp.New(`^[*+-]\s+`)
	// noEntry matches a label such as "BUG FIXES:", a rule, a comment and the definition of a link.
	noEntry = lazyregexp.New(`^(?:[*_]*(?:[A-Z /&]+:?|[A-Z][a-z]+(?: \w+)?:)[*_]*:?|[-=*_ ]+|<!--.*|\[[^]]+\]: .*)$`)
)

// parse splits a changelog into its releases. It goes by lines, as changelogs are seldom well-formed Markdown.
func parse(text string) []section {
	var p parser
	for line := range strings.Lines(text) {
		if strings.Contains(line, "\x1b") {
			line = ansi.Strip(line)
		}
		p.read(strings.TrimRight(line, " \t\r\n"))
	}
	p.endEntry()
	return p.sections
}

type parser struct {
	sections []section
	// level is that of the last section's heading, or 0 once that section has ended.
	level  int
	inCode bool
	// entry holds the lines of the entry that is being read, and indent says where its first began.
	entry  []string
	indent int
}

func (p *parser) read(line string) {
	text := strings.TrimLeft(line, " \t")
	indent := len(strings.ReplaceAll(line[:len(line)-len(text)], "\t", "    "))
	switch {
	case strings.HasPrefix(text, "```") && strings.Count(text, "```") == 1:
		p.inCode = !p.inCode
	case strings.HasPrefix(line, "#") && heading.MatchString(line):
		p.readHeading(line)
	case p.inCode || p.level == 0:
	case text == "" || noEntry.MatchString(text):
		p.endEntry()
	case len(p.entry) > 0 && (indent > p.indent+1 || !bullet.MatchString(text)):
		p.entry = append(p.entry, text)
	default:
		p.endEntry()
		p.entry = []string{bullet.ReplaceAllString(text, "")}
		p.indent = indent
	}
}

func (p *parser) readHeading(line string) {
	m := heading.FindStringSubmatch(line)
	level := len(m[1])
	var release *version.Version
	if named := releaseHeading.FindStringSubmatch(m[2]); named != nil {
		release, _ = version.NewVersion(named[1]) // nil if it is no version after all
	}
	switch {
	case p.inCode && level == 1: // a comment
	case release != nil:
		p.endEntry()
		p.sections = append(p.sections, section{version: release})
		p.level = level
		p.inCode = false // a fence that was never closed must not hide the older releases
	case level <= p.level:
		p.endEntry()
		p.level = 0
	default:
		p.endEntry()
	}
}

func (p *parser) endEntry() {
	if len(p.entry) > 0 {
		last := &p.sections[len(p.sections)-1]
		last.entries = append(last.entries, strings.Join(p.entry, " "))
	}
	p.entry = nil
}
