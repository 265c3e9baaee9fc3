package plugin

import (
	"bytes"
	"hash/maphash"
	"io"
	"net/http"
	"path"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfbisect/tfbisect/internal/secret/spool"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
)

// SpoolVar has the address of the spool for what the providers get and return.
const SpoolVar = "TFBISECT_SPOOL"

// A tappedCall has the numbers of the fields that hold a block's value, or 0.
type tappedCall struct {
	mode            protodata.Mode
	request, answer protowire.Number
}

// tappedCalls are those of protocols 5 and 6 that can bring a new value. The others repeat the state or one of these.
var tappedCalls = map[string]tappedCall{
	"PrepareProviderConfig":           {protodata.Provider, 1, 1},
	"ValidateProviderConfig":          {protodata.Provider, 1, 0},
	"Configure":                       {protodata.Provider, 2, 0},
	"ConfigureProvider":               {protodata.Provider, 2, 0},
	"ValidateResourceTypeConfig":      {protodata.Resource, 2, 0},
	"ValidateResourceConfig":          {protodata.Resource, 2, 0},
	"ReadResource":                    {protodata.Resource, 0, 1},
	"PlanResourceChange":              {protodata.Resource, 4, 1},
	"ApplyResourceChange":             {protodata.Resource, 4, 1},
	"ValidateDataSourceConfig":        {protodata.Data, 2, 0},
	"ValidateDataResourceConfig":      {protodata.Data, 2, 0},
	"ReadDataSource":                  {protodata.Data, 2, 1},
	"ValidateEphemeralResourceConfig": {protodata.Ephemeral, 2, 0},
	"OpenEphemeralResource":           {protodata.Ephemeral, 2, 3},
}

// Field numbers in each request about a resource, and in a DynamicValue.
const typeName, inMessagePack, inJSON = 1, 1, 2

// Tap adds to a spool each value that a provider gets or returns, as a protodata record. It does so before the
// value is passed on, so no program can print one that is not there yet. An empty address leaves the calls alone.
func Tap(provider http.Handler, to spool.Address) http.Handler {
	if to == "" {
		return provider
	}
	return &tap{provider: provider, to: to, seed: maphash.MakeSeed(), added: map[uint64]bool{}}
}

type tap struct {
	provider http.Handler
	to       spool.Address

	seed  maphash.Seed
	mu    sync.Mutex
	added map[uint64]bool
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call, isTapped := tappedCalls[path.Base(r.URL.Path)]
	if !isTapped {
		t.provider.ServeHTTP(w, r)
		return
	}
	request, err := io.ReadAll(r.Body)
	if err != nil { // Terraform has withdrawn it
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(request))
	block := protodata.Block{Mode: call.mode}
	if call.mode != protodata.Provider {
		block.Type = string(valueOf(messageIn(request), typeName))
	}
	t.add(block, false, valueOf(messageIn(request), call.request))
	if call.answer == 0 {
		t.provider.ServeHTTP(w, r)
		return
	}
	answer := record(t.provider, r)
	t.add(block, true, valueOf(messageIn(answer.body.Bytes()), call.answer))
	answer.replay(w)
}

func messageIn(frame []byte) []byte { return frame[min(len(frame), frameHeader):] }

func (t *tap) add(block protodata.Block, returned bool, dynamicValue []byte) {
	value := valueOf(dynamicValue, inMessagePack)
	if value == nil {
		if valueOf(dynamicValue, inJSON) != nil { // which no SDK of HashiCorp's sends
			t.to.Lose()
		}
		return
	}
	record := protodata.Record(block, returned, value)
	hash := maphash.Bytes(t.seed, record)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.added[hash] {
		t.added[hash] = true
		t.to.Add(record)
	}
}
