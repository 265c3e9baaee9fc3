package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// makeLinks gives the copy each link that has been found since the last call, as a link or as a second copy.
func (t *tree) makeLinks() error {
	links := map[string]string{}
	for link, target := range t.links {
		links[t.place(link)] = t.place(target)
	}
	for _, link := range sortedKeys(t.links) {
		at := t.place(link)
		err := errors.Join(os.MkdirAll(filepath.Dir(at), 0o700), disk.RemoveAll(at))
		if err == nil && !t.copyLinks {
			err = makeLink(at, links[at])
		}
		if err != nil {
			return fmt.Errorf("cannot copy the link %s: %w", link, err)
		}
	}
	if !t.copyLinks {
		return nil
	}
	order, loops := orderLinkCopies(links)
	for _, link := range sortedKeys(t.links) {
		if slices.Contains(loops, t.place(link)) {
			t.loops = append(t.loops, link)
		}
	}
	for _, link := range order {
		if err := t.duplicate(links[link], link); err != nil {
			return fmt.Errorf("cannot copy what a link leads to: %w", err)
		}
	}
	return nil
}

// makeLink makes a relative link, which stays inside every copy of the tree.
func makeLink(link, target string) error {
	rel, err := filepath.Rel(filepath.Dir(link), target)
	if err != nil {
		return err
	}
	return os.Symlink(rel, link)
}

// orderLinkCopies puts each link after those inside its target, so that its copy holds theirs.
// loops are the links that lead back to a directory that holds them, which no copy can show.
func orderLinkCopies(targets map[string]string) (order, loops []string) {
	links := sortedKeys(targets)
	visited := map[string]bool{}
	open := map[string]bool{}
	var visit func(link string)
	visit = func(link string) {
		if visited[link] {
			return
		}
		visited[link] = true
		open[link] = true
		defer delete(open, link)
		inside := slices.DeleteFunc(slices.Clone(links), func(other string) bool {
			return !disk.Within(targets[link], other)
		})
		if slices.ContainsFunc(inside, func(other string) bool { return open[other] }) {
			loops = append(loops, link)
			return
		}
		for _, other := range inside {
			visit(other)
		}
		order = append(order, link)
	}
	for _, link := range links {
		visit(link)
	}
	return order, loops
}

// duplicate copies a file or directory of the tree to another place in it.
func (t *tree) duplicate(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return nil // it was left out, as a link to it would show
	}
	if err := t.count(info); err != nil {
		return err
	}
	if err := copyEntry(from, to, info); err != nil || !info.IsDir() {
		return err
	}
	for _, name := range listNames(from) {
		if err := t.duplicate(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
