package layout

// Captioned is a list right below the line that introduces it. It has bullets on a terminal too.
type Captioned struct {
	Caption Line
	Items   []Line
}

func (c Captioned) markdown(page *comment, room int) string {
	return joined(c.Caption.inline(), List{Items: c.Items}.markdown(page, room))
}

func (c Captioned) text(s Style, indent string) []string {
	return append(c.Caption.wrapped(s, indent), List{Label: "- ", Items: c.Items}.text(s, indent+inset)...)
}
