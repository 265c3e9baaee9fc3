package tflang

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// LockFileName is the dependency lock file of a root module.
const LockFileName = ".terraform.lock.hcl"

// Locks are the provider versions of a lock file.
type Locks map[tfaddr.Provider]*version.Version

// ReadLocks reads a lock file. It returns nil if there is none.
func ReadLocks(path string) (Locks, error) {
	file, err := ParseFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	content, _, diags := file.Body.PartialContent(&hcl.BodySchema{
		Blocks: []hcl.BlockHeaderSchema{{Type: "provider", LabelNames: []string{"source"}}},
	})
	found := Locks{}
	for _, b := range content.Blocks {
		addr, err := tfaddr.ParseProviderSource(b.Labels[0])
		if err == nil {
			text := ""
			if attrs, _ := b.Body.JustAttributes(); attrs["version"] != nil {
				text = LiteralText(attrs["version"].Expr)
			}
			found[addr], err = version.NewVersion(text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: this lock entry is broken (%w); remove it and run terraform init",
				b.DefRange.Filename, b.DefRange.Start.Line, err)
		}
	}
	return found, FirstError(diags)
}

// Version also accepts the other CLI's entry, which a folder keeps until its next init.
func (l Locks) Version(addr tfaddr.Provider) *version.Version {
	twin := addr
	switch addr.Hostname {
	case TerraformHost:
		twin.Hostname = TofuHost
	case TofuHost:
		twin.Hostname = TerraformHost
	}
	return cmp.Or(l[addr], l[twin])
}
