package minimize

import (
	"maps"
	"path"
	"slices"
)

// review lists what a person should look at before posting the tree: what tfbisect cannot know to be private.
// plain names the other files.
func (c *config) review(t *tree) (list, plain []string) {
	for _, name := range slices.Sorted(maps.Keys(t.texts)) {
		if name == t.state {
			list = append(list, name+": state, with the attributes of the resources that are left")
		} else if _, ok := under(c.fetched, path.Join(t.top, name)); ok {
			list = append(list, name+": code from a downloaded module")
		} else {
			plain = append(plain, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.copies)) {
		if t.edited[name] != nil {
			list = append(list, name+": copied, with placeholders for its secrets")
		} else {
			list = append(list, name+": copied as it is")
		}
	}
	return list, plain
}
