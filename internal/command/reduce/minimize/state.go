package minimize

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

// An entry is a resource or a root output in the state.
type entry struct {
	address  string
	provider string
	// resource is the id of its block, if it has one, and calls are those of the module calls above it.
	resource string
	calls    []string
	// owners are the blocks without any of which the entry goes: those above, its provider's,
	// and the moved and removed blocks that keep it from being destroyed.
	owners []string
	// stored is set for a resource, and output for an output.
	stored tfstate.Stored
	output orderedjson.Member
}

func (c *config) readState() ([]*entry, error) {
	state, err := tfstate.Open(c.in.State)
	if err != nil {
		return nil, fmt.Errorf("cannot trim the state: %w", err)
	}
	if state == nil {
		return nil, nil
	}
	c.stateFile = state.Fields.With("check_results", nil)
	mentioned := c.mentionedProviders()
	var entries []*entry
	for _, r := range state.Resources {
		e := &entry{address: r.Address(), stored: r}
		c.findOwners(e)
		if p, ok := tflang.ParseProviderConfig(r.Provider); ok {
			e.provider = p.Source
			if short, ok := strings.CutPrefix(p.Source, tflang.TerraformHost.String()+"/"); ok &&
				!slices.Contains(mentioned, p.Source) {
				// OpenTofu reads the addresses in Terraform's state as its own registry's.
				e.provider = c.full(short)
			}
			dir := c.root
			if calls, _ := c.along(c.root, tflang.AddressSteps(p.Module)); len(calls) > 0 {
				dir = c.child(calls[len(calls)-1])
			}
			e.owners = append(e.owners, c.providerBlocks(dir, e.provider, p.Alias)...)
		}
		entries = append(entries, e)
	}
	for _, m := range orderedjson.Members(c.stateFile.Get("outputs")) {
		if output := id(c.root, "output", m.Key); c.has(output) {
			entries = append(entries, &entry{address: "output." + m.Key, resource: output, owners: []string{output},
				output: m})
		}
	}
	return entries, nil
}

// findOwners follows an entry's address through the moved blocks to the block that it ends up in.
func (c *config) findOwners(e *entry) {
	address := tflang.AddressSteps(e.address)
	moves := where(c.blocks, func(b *block) bool { return b.kind == "moved" || b.kind == "removed" })
	for dir, at := c.root, 0; at < len(address); {
		if i := slices.IndexFunc(moves, func(b *block) bool {
			from := b.address("from")
			return b.dir() == dir && len(from) > 0 && len(from) <= len(address[at:]) &&
				slices.Equal(from, address[at:at+len(from)])
		}); i >= 0 {
			b := moves[i]
			moves = slices.Delete(moves, i, i+1)
			e.owners = append(e.owners, b.id)
			if b.kind == "moved" {
				address = slices.Concat(address[:at], b.address("to"), address[at+len(b.address("from")):])
				dir = c.root
				at = 0
			}
			continue
		}
		call := head(dir, address[at:])
		if address[at] != "module" || !c.has(call) {
			break
		}
		dir = c.child(call)
		at = at + 2
	}
	ids, complete := c.along(c.root, address)
	e.owners = append(e.owners, ids...)
	e.calls = ids
	if complete && len(ids) > 0 {
		e.calls = ids[:len(ids)-1]
		e.resource = ids[len(ids)-1]
	}
}

func (c *config) spareState() (names []string) {
	for _, e := range c.state {
		if !c.frozen()[e.resource] {
			names = append(names, stateTag+e.address)
		}
	}
	return names
}

// renderState writes the entries that are left. Their attributes stay as they are, even secret
// ones: a blanked value can hide a crash, or make a refresh ask for a new certificate.
func (c *config) renderState() []byte {
	left := map[string]bool{}
	for _, e := range c.state {
		left[strings.Join(tflang.AddressSteps(e.address), ".")] = true
	}
	withoutLostDependencies := func(instance orderedjson.Object) orderedjson.Object {
		var dependencies []string
		if json.Unmarshal(instance.Get("dependencies"), &dependencies) != nil {
			return instance
		}
		kept, _ := json.Marshal(where(dependencies, func(address string) bool { return left[address] }))
		return instance.With("dependencies", kept)
	}
	var outputs orderedjson.Object
	var state tfstate.Document
	for _, e := range c.state {
		if e.output.Key != "" {
			outputs = append(outputs, e.output)
		} else {
			state.Resources = append(state.Resources, e.stored.WithInstances(withoutLostDependencies))
		}
	}
	state.Fields = c.stateFile.With("outputs", outputs.Bytes())
	return indented(state.Bytes())
}
