package plugin

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// A schemaCache answers requests for a provider's schema with only the types in use, since
// decoding hundreds of others is much of a probe. Terraform rejects a build with an invalid
// schema for any type, so those that are not plainly valid stay in too.
type schemaCache struct {
	forward http.Handler
	types   []string
	file    string

	mu    sync.Mutex
	asked bool // whether this provider process has been asked
}

// Field numbers of GetProviderSchema.Response, alike in protocols 5 and 6.
const (
	resourceSchemas, dataSourceSchemas, serverCapabilities = 2, 3, 6
	mapKey, mapValue, schemaOptional                       = 1, 2, 2
	// A gRPC message follows a byte that marks compression, and its length.
	frameHeader = 5
)

func (c *schemaCache) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, err := os.ReadFile(c.file)
	switch {
	case err != nil || len(answer) < frameHeader:
		whole := c.ask(r)
		trimmed, ok := trim(whole.body.Bytes(), c.types)
		if !ok {
			whole.replay(w)
			return
		}
		if os.WriteFile(c.file, trimmed, 0o600) != nil {
			_ = os.Remove(c.file)
		}
		answer = trimmed
	case !c.asked && !isOptional(answer[frameHeader:]):
		c.ask(r) // unless it says otherwise, a provider may set itself up on this call
	}
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Trailer", "Grpc-Status")
	_, _ = w.Write(answer)
	w.Header().Set("Grpc-Status", "0")
}

func (c *schemaCache) ask(r *http.Request) *recorder {
	c.asked = true
	return record(c.forward, r)
}

// trim drops from a framed answer the schemas of types that are not in use.
func trim(frame []byte, types []string) ([]byte, bool) {
	if len(frame) < frameHeader || frame[0] != 0 || int(binary.BigEndian.Uint32(frame[1:])) != len(frame)-frameHeader {
		return nil, false
	}
	kept := make([]byte, frameHeader)
	ok := fields(frame[frameHeader:], func(number protowire.Number, field, value []byte) {
		isType := number == resourceSchemas || number == dataSourceSchemas
		if !isType || slices.Contains(types, string(valueOf(value, mapKey))) ||
			!plainlyValid(valueOf(value, mapValue)) {
			kept = append(kept, field...)
		}
	})
	binary.BigEndian.PutUint32(kept[1:], uint32(len(kept)-frameHeader))
	return kept, ok
}

func isOptional(answer []byte) bool {
	return bytes.Equal(valueOf(valueOf(answer, serverCapabilities), schemaOptional), []byte{1})
}

func valueOf(message []byte, wanted protowire.Number) (found []byte) {
	fields(message, func(number protowire.Number, _, value []byte) {
		if number == wanted {
			found = value
		}
	})
	return found
}

// fields visits each field of a message, and reports whether that was well formed.
func fields(message []byte, visit func(number protowire.Number, field, value []byte)) bool {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return false
		}
		_, _, tag := protowire.ConsumeTag(message)
		value := message[tag:length]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		visit(number, message[:length], value)
		message = message[length:]
	}
	return true
}
