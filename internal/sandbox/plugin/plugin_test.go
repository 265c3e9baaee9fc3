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
		if h, ok := ParseHandshake(line); (ok && h.InClear()) != want {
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

func TestSchemaIsTrimmedAndKept(t *testing.T) {
	entry := func(number protowire.Number, name string) []byte {
		return field(number, field(mapKey, []byte(name)), field(mapValue, field(schemaBlock)))
	}
	own, used, other := field(1, []byte("provider")), entry(resourceSchemas, "a_used"), entry(7, "a_function")
	invalid := field(resourceSchemas, field(mapKey, []byte("a_invalid")), field(mapValue))
	for _, c := range []struct {
		name         string
		capabilities []byte
		calls        int
	}{
		{"a provider that needs the call gets it once", nil, 2},
		{"one that does not is spared", field(serverCapabilities, []byte{schemaOptional << 3, 1}), 1},
	} {
		whole := frame(own, used, invalid, entry(resourceSchemas, "a_unused"), entry(dataSourceSchemas, "a_unread"), c.capabilities, other)
		calls := 0
		provider := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls++
			_, _ = w.Write(whole)
		})
		file := filepath.Join(t.TempDir(), "schema")
		want := frame(own, used, invalid, c.capabilities, other)
		for range 2 { // a plan and an apply
			cache := &schemaCache{forward: provider, types: []string{"a_used"}, file: file}
			for range 3 {
				w := httptest.NewRecorder()
				cache.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", nil))
				if !bytes.Equal(w.Body.Bytes(), want) {
					t.Fatalf("%s: got %q, want %q", c.name, w.Body, want)
				}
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

func TestOnlyWhatTerraformAcceptsIsPlainlyValid(t *testing.T) {
	number := func(n protowire.Number, v uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, n, protowire.VarintType), v)
	}
	name, optional, required := field(itemName, []byte("a")), number(attributeOptional, 1), number(attributeRequired, 1)
	text, dynamic := field(attributeType, []byte(`"string"`)), field(attributeType, []byte(`["list","dynamic"]`))
	attribute := func(parts ...[]byte) []byte { return field(blockAttributes, parts...) }
	block := func(mode, least, most uint64, body ...[]byte) []byte {
		return field(blockTypes, name, field(nestedBlock, body...),
			number(nestedMode, mode), number(nestedMin, least), number(nestedMax, most))
	}
	object := func(mode uint64, kind []byte) []byte {
		return field(attributeNested, field(objectAttributes, name, kind, optional), number(nestedMode, mode))
	}
	for what, c := range map[string]struct {
		block []byte
		want  bool
	}{
		"an attribute":              {attribute(name, text, optional), true},
		"nested attributes":         {attribute(name, object(nestList, dynamic), required), true},
		"a block":                   {block(nestSet, 1, 0, attribute(name, text, required)), true},
		"no way to get a value":     {attribute(name, text), false},
		"two ways":                  {attribute(name, text, optional, required), false},
		"no type":                   {attribute(name, optional), false},
		"two types":                 {attribute(name, text, object(nestList, text), optional), false},
		"write-only":                {attribute(name, text, optional, number(attributeNested, 1)), false},
		"an unknown field":          {attribute(name, text, optional, number(11, 1)), false},
		"a name twice":              {slices.Concat(attribute(name, text, optional), block(nestList, 0, 0)), false},
		"a capital":                 {field(blockTypes, field(itemName, []byte("A")), field(nestedBlock), number(nestedMode, nestList)), false},
		"dynamic deep in a set":     {block(nestSet, 0, 0, block(nestList, 0, 0, attribute(name, dynamic, optional))), false},
		"dynamic in a nested set":   {attribute(name, object(nestSet, dynamic), optional), false},
		"more than the most":        {block(nestList, 2, 1), false},
		"a single block's bounds":   {block(nestSingle, 0, 1), false},
		"a map with bounds":         {block(nestMap, 0, 1), false},
		"an unknown way of nesting": {block(9, 0, 0), false},
	} {
		if got := plainlyValid(field(schemaBlock, c.block)); got != c.want {
			t.Errorf("%s: got %t", what, got)
		}
	}
}

func TestAProcessTakesOneConfigurationHoweverOftenItIsGiven(t *testing.T) {
	calls, refused := 0, 0
	config := &configuration{onAnother: func() { refused++ }}
	config.forward = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls++
		_, _ = io.Copy(w, r.Body)
	})
	one, later, two := frame(field(2, []byte("1"))), frame(field(2, []byte("1")), field(3)), frame(field(2, []byte("2")))
	for _, c := range []struct{ request, want []byte }{{one, one}, {later, one}, {two, nil}} {
		w := httptest.NewRecorder()
		config.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(c.request)))
		if !bytes.Equal(w.Body.Bytes(), c.want) {
			t.Errorf("%q got %q", c.request, w.Body)
		}
	}
	if calls != 1 || refused != 1 {
		t.Errorf("%d calls, and %d refused", calls, refused)
	}
}
