package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// canWrite reports whether the user has nothing to edit by hand.
func canWrite(w *report.Write) bool { return w != nil && w.Obstacle == "" }

// edits shows what --write did or would do.
func edits(w *report.Write) layout.Block {
	if w == nil {
		return layout.Optional{}
	}
	caption := line("Add `--write` to make these edits:")
	var after []layout.Line
	switch {
	case w.Written:
		caption = line("These edits were made. Run init, without -upgrade, to install the versions:")
	case w.Obstacle != "":
		caption = line("These edits are needed:")
		after = append(after, say("`--write` changes nothing here: %s.", w.Obstacle))
	case len(w.Files) == 0:
		after = append(after, line("There was nothing to write."))
	case len(w.NotShown) > 0:
		after = append(after, say("`--write` also updates %s, for which it downloads each platform's build.",
			list(w.NotShown)))
	}
	outside := slices.DeleteFunc(slices.Clone(w.Files), func(name string) bool { return !strings.HasPrefix(name, "../") })
	if len(outside) > 0 {
		after = append(after, say("Any root outside this directory that uses %s was not tested.", list(outside)))
	}
	return layout.Optional{
		part("Edits", layout.Code{Caption: caption, Language: "diff", Text: forReading(w.Diff), Limit: maxTrace}, bullets(after)),
	}
}

var hashLines = lazyregexp.New(`(?m)(^-\s+"(h1|zh):.*\n){3,}|(^\+\s+"(h1|zh):.*\n){3,}`)

// forReading counts a lock file's hashes, which would crowd out the other edits.
func forReading(diff string) string {
	diff = strings.ReplaceAll(diff, "\r\n", "\n")
	for _, hashes := range hashLines.FindAllStringSubmatch(diff, -1) {
		count := words.Count(strings.Count(hashes[0], "\n"), "checksum")
		diff = strings.Replace(diff, hashes[0], fmt.Sprintf("%s    (%s)\n", hashes[0][:1], count), 1)
	}
	return strings.TrimSuffix(diff, "\n")
}
