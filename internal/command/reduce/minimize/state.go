package minimize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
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
	output string
	src    json.RawMessage
}

// readStateText does not go by the limit for a configuration file, as a state may be far larger.
func readStateText(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(tflang.Decode(f))
}

func (c *config) readState() ([]*entry, error) {
	src, err := readStateText(c.in.State)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(src)) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var state struct {
		Version   int
		Resources []json.RawMessage
	}
	if json.Unmarshal(src, &state) != nil || state.Version != 4 {
		return nil, errors.New("cannot trim the state, which is encrypted or not of format version 4; " +
			"give the output of `terraform state pull` with --state")
	}
	c.stateFile = members(src).with("check_results", nil)
	mentioned := c.mentionedProviders()
	var entries []*entry
	for _, src := range state.Resources {
		var r struct{ Module, Mode, Type, Name, Provider string }
		if err := json.Unmarshal(src, &r); err != nil {
			return nil, fmt.Errorf("cannot read the state: %w", err)
		}
		address := r.Type + "." + r.Name
		if r.Mode == "data" {
			address = "data." + address
		}
		e := &entry{address: tflang.InModule(r.Module, address), src: src}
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
	for _, m := range members(c.stateFile.get("outputs")) {
		if output := id(c.root, "output", m.key); c.has(output) {
			entries = append(entries, &entry{address: "output." + m.key, resource: output, owners: []string{output},
				output: m.key, src: m.value})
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
	var outputs object
	var resources [][]byte
	for _, e := range c.state {
		if e.output != "" {
			outputs = append(outputs, member{e.output, e.src})
			continue
		}
		r := members(e.src)
		var instances [][]byte
		for _, instance := range objects(r.get("instances")) {
			var dependencies []string
			if json.Unmarshal(instance.get("dependencies"), &dependencies) == nil {
				kept, _ := json.Marshal(where(dependencies, func(address string) bool { return left[address] }))
				instance = instance.with("dependencies", kept)
			}
			instances = append(instances, instance.bytes())
		}
		resources = append(resources, r.with("instances", array(instances)).bytes())
	}
	return indented(c.stateFile.with("outputs", outputs.bytes()).with("resources", array(resources)).bytes())
}
