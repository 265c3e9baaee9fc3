package wording

import (
	"path"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
)

// example is the configuration that an issue template asks for, and the steps to reproduce.
func (r result) example() layout.Block {
	e := r.Example
	if e == nil {
		return layout.Whole{}
	}
	var body []layout.Block
	for _, f := range e.Files {
		language := "hcl"
		if path.Ext(f.Name) == ".json" {
			language = "json"
		}
		body = append(body, layout.Code{
			Caption: quoted(f.Name, maxReason), Language: language, Text: strings.TrimSpace(f.Text), Limit: layout.MaxComment,
		})
	}
	var needs []layout.Line
	if len(e.OtherFiles) > 0 {
		needs = append(needs, naming(e.OtherFiles, "It needs files that are not shown, as they may be private or are too long"))
	}
	if len(e.Variables) > 0 {
		needs = append(needs, naming(e.Variables, "It needs values for its secret variables"))
	}
	if e.NeedsSecrets {
		needs = append(needs, line("It was seen to fail only with real secrets in the place of its placeholders."))
	}
	body = append(body,
		bullets(needs),
		layout.Code{Caption: line("To reproduce it:"), Language: "sh", Text: strings.Join(e.Commands, "\n"), Limit: maxTrace},
		layout.Code{
			Caption: line("To search the releases, which may give another range:"), Language: "sh", Text: e.Search,
			Limit: maxTrace,
		},
	)
	return layout.CommentOnly{layout.Whole{part("Reduced configuration", body...)}}
}

func naming(names []string, sentence string) layout.Line {
	return append(line(sentence+":"), layout.Quote(inert.Line(strings.Join(names, ", "), maxSentence)).Then("."))
}
