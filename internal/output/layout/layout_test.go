package layout

import (
	"strings"
	"testing"
)

func paragraph(text string) Paragraph { return Paragraph{Words(text)} }

func TestFolded(t *testing.T) {
	body := []Block{paragraph("Two plans differ.")}
	for _, c := range []struct {
		block          Folded
		text, markdown string
	}{
		{Folded{"Evidence", nil}, "", ""},
		{
			Folded{"Evidence", body}, "Evidence:\n  Two plans differ.",
			"<details><summary>Evidence</summary>\n\nTwo plans differ.\n\n</details>",
		},
		{
			Folded{"@a </summary>", body}, "@a </summary>:\n  Two plans differ.",
			"<details><summary><code>@a &lt;/summary&gt;</code></summary>\n\nTwo plans differ.\n\n</details>",
		},
	} {
		if got := Text([]Block{c.block}, Style{}); got != c.text+"\n" {
			t.Errorf("got the text %q, want %q", got, c.text)
		}
		if got := Markdown([]Block{c.block}); got != c.markdown+"\n" {
			t.Errorf("got the comment %q, want %q", got, c.markdown)
		}
	}
}

func TestOptionalBlocksGiveWay(t *testing.T) {
	big := func(letter string) Code { return Code{Text: strings.Repeat(letter, MaxComment/3), Limit: MaxComment} }
	got := Markdown([]Block{Optional{Folded{"Evidence", []Block{big("a"), big("b")}}}, big("c")})
	for text, want := range map[string]bool{"aaa": true, "bbb": false, "ccc": true, "</details>": true, "left out": true} {
		if strings.Contains(got, text) != want {
			t.Errorf("%q: want it there to be %v", text, want)
		}
	}
	if len(got) > MaxComment || strings.Index(got, "aaa") > strings.Index(got, "ccc") {
		t.Errorf("%d bytes: too long, or out of order", len(got))
	}
}
