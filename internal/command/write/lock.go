package write

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A lockDraft is a root's lock file, and what is to become of it.
type lockDraft struct {
	*file
	old     tflang.Locks
	blocks  map[tfaddr.Provider]*hclsyntax.Block
	entries []*entry
	// unused are the providers that only a module's former version needed.
	unused []tfaddr.Provider
	// unhashed is set if the file is left out of the diff, as the hashes were not worked out.
	unhashed bool
}

// An entry is what the lock file is to say of a provider.
type entry struct {
	provider tfaddr.Provider
	demand
	// moves is set if it has another version or none yet, and so needs hashes.
	moves  bool
	hashes []string
}

// readLock leaves d.lock nil if there is no lock file. None is made, as nothing says whose platforms it would need.
func (d *Draft) readLock() error {
	path := filepath.Join(d.root.dir, tflang.LockFileName)
	f, err := d.open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	parsed, diags := tflang.Parse([]byte(f.text), path)
	if diags.HasErrors() {
		return tflang.FirstError(diags)
	}
	d.lock = &lockDraft{file: f, old: tflang.Locks{}, blocks: map[tfaddr.Provider]*hclsyntax.Block{}, unhashed: true}
	for _, block := range parsed.Body.(*hclsyntax.Body).Blocks {
		provider, _ := tfaddr.ParseProviderSource(strings.Join(block.Labels, "")) // zero for another kind of block
		if old, found := tflang.FindLockEntry([]byte(f.text), provider); found {
			d.lock.old[provider] = old
			d.lock.blocks[provider] = block
		}
	}
	return nil
}

// relock notes a provider's entry. One that is missing is added only if the answer is about it, or brings it in.
func (d *Draft) relock(provider tfaddr.Provider, wanted demand, isListed bool) error {
	if d.lock == nil {
		return nil
	}
	old, isLocked := d.lock.old[provider]
	switch {
	case !isLocked && !isListed && uses(d.root.session.Lab.Snapshot.Providers, provider):
		return nil
	case !isLocked && d.lock.old.Version(provider) != nil:
		return fmt.Errorf("the lock file has %s from the other CLI's registry: run init first", wanted.name)
	}
	d.lock.entries = append(d.lock.entries, &entry{
		provider: provider, demand: wanted, moves: !isLocked || !old.Version.Equal(wanted.version),
	})
	return nil
}

// unlockUnused drops what a moved module no longer needs, as `init -lockfile=readonly` refuses such an entry.
func (d *Draft) unlockUnused(selected Selection) {
	for _, p := range d.root.session.Lab.Snapshot.Providers {
		if d.lock != nil && d.lock.blocks[p.Addr] != nil && !uses(selected.Providers, p.Addr) {
			d.lock.unused = append(d.lock.unused, p.Addr)
		}
	}
}

// previewTimeout limits how long an answer waits for hashes that it would only show.
const previewTimeout = 10 * time.Second

func (d *Draft) hashEntries(ctx context.Context) (err error) {
	if d.lock == nil {
		return nil
	}
	if !d.root.asked {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, previewTimeout)
		defer cancel()
	}
	hasher := release.Hasher{Catalog: d.root.session.Lab.Catalog, Download: d.root.asked}
	for _, e := range d.lock.entries {
		if !e.moves {
			continue
		}
		e.hashes, err = d.lock.hashesFor(ctx, hasher, e)
		if err != nil && !d.root.asked && (errors.Is(err, release.ErrNeedsDownload) || ctx.Err() != nil) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w. Name a source that has every platform, or make the edits yourself and run "+
				"`terraform providers lock` with a -platform for each", err)
		}
	}
	d.lock.unhashed = false
	return nil
}

// hashesFor serves whom the old entry did, and for a new entry whom any other does.
func (l *lockDraft) hashesFor(ctx context.Context, hasher release.Hasher, e *entry) ([]string, error) {
	var coverage release.Coverage
	for provider, old := range l.old {
		if provider != e.provider && l.blocks[e.provider] != nil {
			continue
		}
		had, err := hasher.Coverage(ctx, provider, old)
		if err != nil {
			return nil, err
		}
		coverage = coverage.With(had)
	}
	return hasher.Hashes(ctx, e.provider, e.version, coverage)
}

// isPending reports whether the file has to change in a way that edits does not give.
func (l *lockDraft) isPending() bool {
	return l != nil && l.unhashed && slices.ContainsFunc(l.entries, func(e *entry) bool { return e.moves })
}

func (l *lockDraft) edits(met solution) (edits []edit) {
	if l == nil || l.unhashed {
		return nil
	}
	for _, e := range l.entries {
		constraints := tflang.LockConstraints(met.limitsOf(e.demand))
		switch block := l.blocks[e.provider]; {
		case block == nil:
			edits = append(edits, l.addition(e, constraints))
		case e.moves || met.alters(e.demand):
			edits = append(edits, l.update(block, e, constraints)...)
		}
	}
	for _, provider := range l.unused {
		at := l.linesOf(l.blocks[provider])
		if strings.HasSuffix(l.text[:at.start], l.newline()+l.newline()) {
			at.start -= len(l.newline())
		}
		edits = append(edits, edit{span: at})
	}
	return edits
}

func (l *lockDraft) linesOf(node hclsyntax.Node) span {
	start, _ := l.lineAround(node.Range().Start.Byte)
	_, end := l.lineAround(node.Range().End.Byte)
	return span{l.file, start, end}
}

// update changes the values in a block, and so keeps its comments.
func (l *lockDraft) update(block *hclsyntax.Block, e *entry, constraints string) (edits []edit) {
	arguments := block.Body.Attributes
	valueOf := func(name string) span {
		at := arguments[name].Expr.Range()
		return span{l.file, at.Start.Byte, at.End.Byte}
	}
	if arguments["constraints"] != nil || constraints == "" || block.Range().Start.Line == block.Range().End.Line {
		edits = append(edits, edit{valueOf("version"), quoted(e.version.String())})
	} else {
		_, end := l.lineAround(valueOf("version").end)
		edits = append(edits,
			edit{span{l.file, arguments["version"].NameRange.End.Byte, valueOf("version").end}, "     = " + quoted(e.version.String())},
			edit{span{l.file, end, end}, "  constraints = " + quoted(constraints) + l.newline()})
	}
	switch {
	case arguments["constraints"] == nil:
	case constraints == "":
		edits = append(edits, edit{span: l.linesOf(arguments["constraints"])})
	default:
		edits = append(edits, edit{valueOf("constraints"), quoted(constraints)})
	}
	if e.moves && len(e.hashes) > 0 {
		edits = append(edits, edit{valueOf("hashes"), strings.ReplaceAll(listOf(e.hashes), "\n", l.newline())})
	}
	return edits
}

// addition puts a new block where Terraform would: they are in the order of their addresses.
func (l *lockDraft) addition(e *entry, constraints string) edit {
	text := "provider " + quoted(e.provider.String()) + " {\n"
	if constraints == "" {
		text += "  version = " + quoted(e.version.String()) + "\n"
	} else {
		text += "  version     = " + quoted(e.version.String()) + "\n  constraints = " + quoted(constraints) + "\n"
	}
	if len(e.hashes) > 0 {
		text += "  hashes = " + listOf(e.hashes) + "\n"
	}
	text += "}\n"
	offset := len(l.text)
	for provider, block := range l.blocks {
		if e.provider.LessThan(provider) && !slices.Contains(l.unused, provider) {
			offset = min(offset, l.linesOf(block).start)
		}
	}
	if offset == len(l.text) {
		text = "\n" + text
	} else {
		text += "\n"
	}
	return edit{span{l.file, offset, offset}, strings.ReplaceAll(text, "\n", l.newline())}
}

func listOf(hashes []string) string {
	text := "[\n"
	for _, hash := range hashes {
		text += "    " + quoted(hash) + ",\n"
	}
	return text + "  ]"
}

// quoted makes a literal of any text, as a hash is a mirror's.
func quoted(text string) string { return (&tflang.File{}).Quote(text) }
