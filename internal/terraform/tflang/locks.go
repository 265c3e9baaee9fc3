package tflang

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// LockFileName is the dependency lock file of a root module.
const LockFileName = ".terraform.lock.hcl"

// Locks are the entries of a lock file.
type Locks map[tfaddr.Provider]LockEntry

// ReadLocks reads a lock file. It returns nil if there is none.
func ReadLocks(path string) (Locks, error) {
	file, err := ParseFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	content, _, diags := file.Body.PartialContent(lockSchema)
	found := Locks{}
	for _, b := range content.Blocks {
		addr, entry, err := readLockEntry(b)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: this lock entry is broken (%w); remove it and run terraform init",
				b.DefRange.Filename, b.DefRange.Start.Line, err)
		}
		found[addr] = entry
	}
	return found, FirstError(diags)
}

// Version also accepts the other CLI's entry, which a directory keeps until its next init.
func (l Locks) Version(addr tfaddr.Provider) *version.Version {
	twin := addr
	switch addr.Hostname {
	case TerraformHost:
		twin.Hostname = TofuHost
	case TofuHost:
		twin.Hostname = TerraformHost
	}
	return cmp.Or(l[addr].Version, l[twin].Version)
}

// A LockEntry is what a lock file says of one provider.
type LockEntry struct {
	Version *version.Version
	Hashes  []string
}

// FindLockEntry looks a provider up in the text of a lock file. A file or an entry that is broken has none.
func FindLockEntry(text []byte, addr tfaddr.Provider) (LockEntry, bool) {
	file, diags := Parse(text, LockFileName)
	if diags.HasErrors() {
		return LockEntry{}, false
	}
	content, _, _ := file.Body.PartialContent(lockSchema)
	for _, b := range content.Blocks {
		if named, entry, err := readLockEntry(b); err == nil && named == addr {
			return entry, true
		}
	}
	return LockEntry{}, false
}

var lockSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "provider", LabelNames: []string{"source"}}}}

func readLockEntry(b *hcl.Block) (addr tfaddr.Provider, entry LockEntry, err error) {
	if addr, err = tfaddr.ParseProviderSource(b.Labels[0]); err != nil {
		return addr, entry, err
	}
	attrs, _ := b.Body.JustAttributes()
	if attrs["hashes"] != nil {
		hashes, _ := hcl.ExprList(attrs["hashes"].Expr)
		for _, hash := range hashes {
			entry.Hashes = append(entry.Hashes, LiteralText(hash))
		}
	}
	text := ""
	if attrs["version"] != nil {
		text = LiteralText(attrs["version"].Expr)
	}
	entry.Version, err = version.NewVersion(text)
	return addr, entry, err
}

// lockOperators are in the order in which a lock file lists constraints on one version.
var lockOperators = []string{">", ">=", "", "~>", "<=", "<", "!="}

// LockConstraints writes a provider's constraints as a lock file must have them: Terraform refuses any other form.
func LockConstraints(constraints version.Constraints) string {
	var bounds []bound
	for _, c := range constraints {
		bounds = append(bounds, splitConstraint(c))
	}
	slices.SortFunc(bounds, func(a, b bound) int {
		return cmp.Or(a.version.Compare(b.version),
			slices.Index(lockOperators, a.operator)-slices.Index(lockOperators, b.operator), b.digits-a.digits)
	})
	var terms []string
	for _, b := range bounds {
		number := b.version.String()
		if b.operator == "~>" && b.digits < 3 {
			number = fmt.Sprintf("%d.%d", b.version.Segments()[0], b.version.Segments()[1])
		}
		terms = append(terms, strings.TrimSpace(b.operator+" "+number))
	}
	return strings.Join(slices.Compact(terms), ", ")
}
