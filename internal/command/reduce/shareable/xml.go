package shareable

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

func isXML(text string) bool {
	if !strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "<") {
		return false
	}
	for tokens := xml.NewDecoder(strings.NewReader(text)); ; {
		if _, err := tokens.Token(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

var (
	xmlDeclaration = lazyregexp.New(`^<\?xml(?:\s+(?:version|encoding|standalone)=["'][\w.-]+["'])+\s*\?>$`)
	tagParts       = lazyregexp.New(`"[^"]*"|'[^']*'|[^\s<>/=:"']+`)
)

// xml edits a well-formed document.
func (r *rewriter) xml(text string, at place) (edits []edit) {
	at.inMap = false
	for tokens := xml.NewDecoder(strings.NewReader(text)); ; {
		start := int(tokens.InputOffset())
		token, err := tokens.RawToken()
		if err != nil {
			return edits
		}
		raw := text[start:tokens.InputOffset()]
		switch token := token.(type) {
		case xml.StartElement:
			at.field = token.Name.Local
			edits = appendAt(edits, start, r.tag(raw, at))
		case xml.EndElement:
			edits = appendAt(edits, start, r.tag(raw, at))
		case xml.CharData:
			if content, isCDATA := strings.CutPrefix(raw, "<![CDATA["); isCDATA {
				edits = appendAt(edits, start+len(raw)-len(content), r.value(strings.TrimSuffix(content, "]]>"), at))
			} else {
				edits = appendAt(edits, start, r.quoted(inXML, raw, at))
			}
		default:
			if !xmlDeclaration.MatchString(raw) {
				edits = appendAt(edits, start, r.words(raw, at))
			}
		}
	}
}

// tag edits the names and the attributes of a tag.
func (r *rewriter) tag(raw string, at place) (edits []edit) {
	for _, span := range tagParts.FindAllStringIndex(raw, -1) {
		part := raw[span[0]:span[1]]
		if part[0] == '"' || part[0] == '\'' {
			edits = appendAt(edits, span[0]+1, r.quoted(inXML, part[1:len(part)-1], at))
			continue
		}
		// AWS names a reply after its operation, and clients do not check that.
		if !r.public(strings.TrimSuffix(part, "Response")) {
			edits = appendAt(edits, span[0], r.words(part, at))
		}
	}
	return edits
}
