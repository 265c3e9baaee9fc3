package replay

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/util/cbor"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A digest stands for some text, so that the index holds none of a body.
type digest uint64

func digestOf(parts ...string) digest {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return digest(binary.BigEndian.Uint64(hash.Sum(nil)))
}

// A shape is what matters about a request in finding its reply.
type shape struct {
	kind   traffic.Kind
	host   digest
	place  digest // method, host, path, query and operation
	exact  digest // those and the body
	signer digest // the AWS key, which tells one role from another
	// object is equal for a read and a write of the same kind of thing: the noun in the operation, or else the path.
	object  digest
	byPath  bool // whether object is the path, and so names one thing
	deletes bool
	posts   bool
	links   bool              // whether it associates two things
	values  []digest          // the names and ids that the request gives, sorted
	names   map[digest]digest // the value of each field at the top of the body that names a thing
	// within are the names inside those values, or inside the host.
	within []digest
}

// A field is a value in a query or body, under a name that leaves out positions in lists.
type field struct{ name, value string }

var (
	position = lazyregexp.New(`\.\d+\b`)
	verb     = lazyregexp.New(`^[A-Z][a-z]+`)
	naming   = lazyregexp.New(`^(?i:name|id|query|method)$|^\w*([a-z](Name|Id|Arn|Url|Identifier)|_(name|id))$`)
)

// selfVarying are the fields that differ between two runs of one release.
var selfVarying = []string{
	"clienttoken", "clientrequesttoken", "idempotencytoken", "idempotencykey", "callerreference", "creationtoken",
	"creatorrequestid", "requestid", "requesttoken", "nonce", "signaturenonce", "timestamp", "expires",
	"x-id", "x-amz-date", "x-amz-expires", "x-goog-date", "st", "se",
}

const maxValues = 200

// shape is that of r, with these parts in place of its own.
func (p parts) shape(r traffic.Request) shape {
	host := p.host
	operation := r.Operation()
	path := p.path
	s := shape{kind: r.Kind(), host: digestOf(host), signer: digestOf(r.Signature().KeyID)}
	if s.kind == traffic.Login {
		s.place = digestOf(r.Method, host, path, operation)
		s.exact = digestOf(r.Method, host, path, operation, har.Identity(r.URL, r.Body))
		return s
	}
	query := p.query
	body := slices.Clip(p.body)
	s.place = digestOf(append([]string{r.Method, host, path, operation, r.Header.Get("Range")}, flatten(query)...)...)
	s.exact = digestOf(append([]string{fmt.Sprint(s.place, r.Unread)}, flatten(body)...)...)
	s.deletes = r.Method == http.MethodDelete ||
		slices.Contains([]string{"Delete", "Terminate"}, verb.FindString(operation))
	s.links = verb.FindString(operation) == "Associate"
	s.posts = r.Method == http.MethodPost
	s.names = map[digest]digest{}
	for _, f := range body {
		if naming.MatchString(f.name) && len(s.names) < maxValues {
			s.names[digestOf(f.name)] += digestOf(f.value)
		}
	}
	if operation == "" {
		// A bare parameter, as in S3's ?tagging, is part of what the path names.
		bare := slices.DeleteFunc(slices.Clone(query), func(f field) bool { return f.value != "" })
		s.object = digestOf(append([]string{host, path}, flatten(bare)...)...)
		s.byPath = true
		for segment := range strings.SplitSeq(path, "/") {
			body = append(body, field{value: segment})
		}
	} else {
		s.object = digestOf(host, strings.TrimSuffix(verb.ReplaceAllString(operation, ""), "s"))
	}
	s.values = valuesOf(slices.Concat(query, body))
	s.within = namesWithin(slices.Concat(query, body))
	if label, _, _ := strings.Cut(host, "."); s.byPath && strings.Trim(path, "/") == "" { // as a bucket's name is
		s.within = append(s.within, digestOf(label))
	}
	return s
}

// valuesOf returns the values that could name a thing.
func valuesOf(fields []field) []digest {
	var values []digest
	for _, f := range fields {
		name := strings.ToLower(f.name)
		general := name == "action" || strings.HasSuffix(name, "version") || f.value == "true" || f.value == "false"
		if f.value != "" && !general && len(values) < maxValues {
			values = append(values, digestOf(f.value))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// namesWithin returns the name with which each ARN ends.
func namesWithin(fields []field) (names []digest) {
	for _, f := range fields {
		if strings.HasPrefix(f.value, "arn:") && len(names) < maxValues {
			names = append(names, digestOf(f.value[strings.LastIndexAny(f.value, ":/")+1:]))
		}
	}
	return names
}

// steady drops credentials and what varies by itself.
func steady(host string, fields []field) []field {
	fields = slices.DeleteFunc(fields, func(f field) bool {
		name := strings.ToLower(f.name[strings.LastIndexByte(f.name, '.')+1:])
		return slices.Contains(selfVarying, strings.ReplaceAll(name, "_", "")) ||
			host != "" && credential.IsParameter(host, f.name)
	})
	for i, f := range fields {
		if _, err := time.Parse(time.RFC3339, f.value); err == nil {
			fields[i].value = "*"
		}
	}
	return fields
}

// flatten forgets the order, since providers make lists from sets and maps.
func flatten(fields []field) []string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.name + "\x00" + f.value
	}
	slices.Sort(list)
	return list
}

func formFields(form string) []field {
	var fields []field
	for pair := range strings.FieldsFuncSeq(form, func(c rune) bool { return c == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		fields = append(fields, field{position.ReplaceAllString(unescape(name), ".#"), unescape(value)})
	}
	return fields
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// emptyXML says no more than `{}` does. Some releases send it to S3 where others send no body.
var emptyXML = lazyregexp.New(`^(<\?[^<>]*>)?\s*<[^<>]*(/>|>\s*</[^<>]*>)\s*$`)

// bodyFields reads a form, JSON, CBOR or XML. Any other body is one field.
func bodyFields(body []byte, isForm bool) []field {
	var value any // JSON of any shape
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	switch {
	case len(body) == 0, emptyXML.Match(body):
		return nil
	case json.Valid(body) && decoder.Decode(&value) == nil:
		return appendJSON(nil, "", value)
	case cbor.IsMap(body):
		return cborFields(body)
	case isForm:
		return formFields(string(body))
	}
	if fields := xmlFields(body); fields != nil {
		return fields
	}
	return []field{{value: string(body)}}
}

// maxName keeps deep nesting from making names, and so memory, grow with the square of a body's size.
const maxName = 200

func join(parent, name string) string {
	name = strings.TrimPrefix(parent+"."+name, ".")
	return name[max(0, len(name)-maxName):]
}

func appendJSON(fields []field, name string, value any) []field {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			fields = appendJSON(fields, join(name, key), v[key])
		}
	case []any:
		for _, item := range v {
			fields = appendJSON(fields, join(name, "#"), item)
		}
	case nil:
	default:
		fields = append(fields, field{name, fmt.Sprint(v)})
	}
	return fields
}

// xmlFields returns nil unless body is XML with some text in it.
func xmlFields(body []byte) []field {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		return nil
	}
	var fields []field
	open := []string{""}
	for decoder := xml.NewDecoder(bytes.NewReader(body)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return fields
		} else if err != nil {
			return nil
		}
		switch t := token.(type) {
		case xml.StartElement:
			open = append(open, join(open[len(open)-1], t.Name.Local))
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if text := strings.TrimSpace(string(t)); text != "" {
				fields = append(fields, field{open[len(open)-1], text})
			}
		}
	}
}

// contradicts reports whether the two requests name different things in the same field.
func (s shape) contradicts(other shape) bool {
	for name, value := range s.names {
		if theirs, ok := other.names[name]; ok && theirs != value {
			return true
		}
	}
	return false
}

func shared(a, b []digest) (count int) {
	for _, value := range a {
		if _, found := slices.BinarySearch(b, value); found {
			count++
		}
	}
	return count
}
