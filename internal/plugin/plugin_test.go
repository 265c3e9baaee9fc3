package plugin

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func TestKeepCrashTakesPiecesAndIsBounded(t *testing.T) {
	dir := t.TempDir()
	keeper := KeepCrash(dir, "/bin/terraform-provider-x")
	for _, piece := range []string{"a long log line that mentions ", "panic: no\n", "fatal ", "error: ", "yes\n", strings.Repeat("frame\n", maxTrace)} {
		_, _ = io.WriteString(keeper, piece)
	}
	crashes := Crashes(dir)
	if len(crashes) != 1 || crashes[0].Plugin != "terraform-provider-x" || len(crashes[0].Trace) != maxTrace ||
		!strings.HasPrefix(crashes[0].Trace, "fatal error: yes\nframe\n") {
		t.Errorf("crashes = %.60q", crashes)
	}
}

func TestOnlyClearGRPCIsRelayed(t *testing.T) {
	for line, want := range map[string]bool{
		"1|5|unix|/tmp/p|grpc|": true, "1|6|tcp|127.0.0.1:1|grpc": true,
		"1|5|unix|/tmp/p|grpc|CERT": false, "1|4|unix|/tmp/p|netrpc": false, "hello": false,
	} {
		if _, got := ParseHandshake(line); got != want {
			t.Errorf("%q: want %t", line, want)
		}
	}
}

func field(number protowire.Number, value ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(value...))
}

func frame(fields ...[]byte) []byte {
	message := slices.Concat(fields...)
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

func TestSchemaIsWholeOnceAndThenTrimmed(t *testing.T) {
	entry := func(number protowire.Number, name string) []byte {
		return field(number, field(mapKey, []byte(name)), field(2, []byte("schema")))
	}
	own, used, other := field(1, []byte("provider")), entry(resourceSchemas, "a_used"), entry(7, "a_function")
	for _, c := range []struct {
		name         string
		capabilities []byte
		calls        int
	}{
		{"a provider that needs the call gets it once", nil, 2},
		{"one that does not is spared", field(serverCapabilities, []byte{schemaOptional << 3, 1}), 1},
	} {
		whole := frame(own, used, entry(resourceSchemas, "a_unused"), entry(dataSourceSchemas, "a_unread"), c.capabilities, other)
		calls := 0
		provider := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls++
			_, _ = w.Write(whole)
		})
		file := filepath.Join(t.TempDir(), "schema")
		want := frame(whole[frameHeader:], field(serverCapabilities, []byte{schemaOptional << 3, 0}))
		for range 2 { // a plan and an apply
			cache := &schemaCache{forward: provider, types: []string{"a_used"}, file: file}
			for range 3 {
				w := httptest.NewRecorder()
				cache.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", nil))
				if !bytes.Equal(w.Body.Bytes(), want) {
					t.Fatalf("%s: got %q, want %q", c.name, w.Body, want)
				}
				want = frame(own, used, c.capabilities, other)
			}
		}
		if calls != c.calls {
			t.Errorf("%s: the provider was asked %d times", c.name, calls)
		}
		for n := range whole {
			if _, ok := trim(whole[:n], nil); ok {
				t.Errorf("an answer cut at byte %d would be kept", n)
			}
		}
	}
}
