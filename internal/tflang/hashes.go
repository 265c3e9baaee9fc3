package tflang

import (
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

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
	content, _, _ := file.Body.PartialContent(&hcl.BodySchema{
		Blocks: []hcl.BlockHeaderSchema{{Type: "provider", LabelNames: []string{"source"}}},
	})
	for _, block := range content.Blocks {
		named, err := tfaddr.ParseProviderSource(block.Labels[0])
		attrs, _ := block.Body.JustAttributes()
		if err != nil || named != addr || attrs["version"] == nil {
			continue
		}
		var entry LockEntry
		entry.Version, err = version.NewVersion(LiteralText(attrs["version"].Expr))
		if attrs["hashes"] != nil {
			hashes, _ := hcl.ExprList(attrs["hashes"].Expr)
			for _, hash := range hashes {
				entry.Hashes = append(entry.Hashes, LiteralText(hash))
			}
		}
		return entry, err == nil
	}
	return LockEntry{}, false
}
