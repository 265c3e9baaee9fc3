package replay

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// parts are the text of a request, without credentials and what varies by itself.
type parts struct {
	host, path  string
	query, body []field
}

func partsOf(r traffic.Request) parts {
	p := parts{
		host: r.Host(), path: strings.TrimSuffix(r.URL.Path, "/"),
		query: steady(r.URL.Hostname(), formFields(r.URL.RawQuery)), body: steady("", bodyFields(r.Body, r.IsForm())),
	}
	if r.Digest != "" {
		p.body = []field{{value: digestOf(r.Digest).text()}}
	}
	return p
}

// with returns a copy whose values have been through change.
func (p parts) with(change func(string) string) parts {
	changed := func(fields []field) []field {
		fields = slices.Clone(fields)
		for i := range fields {
			fields[i].value = change(fields[i].value)
		}
		return fields
	}
	return parts{host: change(p.host), path: change(p.path), query: changed(p.query), body: changed(p.body)}
}

// An outline is a request in the form in which it is compared with a similar one.
type outline struct {
	// family is equal for requests with the same method and operation, and addresses of the same length.
	family digest
	// address has the labels of the host and the segments of the path, and fields the query and the body.
	address, fields []field
}

// outlineOf keeps only a digest of a long value or list, as the index holds the result.
func outlineOf(r traffic.Request, p parts) outline {
	const longest, most = 16 << 10, 1000
	var o outline
	for i, step := range slices.Concat(strings.Split(p.host, "."), strings.Split(p.path, "/")) {
		o.address = append(o.address, field{strconv.Itoa(i), step})
	}
	o.family = digestOf(r.Method, r.Operation(), strconv.Itoa(len(o.address)))
	all := slices.Concat(p.query, p.body)
	for _, f := range all[:min(len(all), most)] {
		if len(f.value) > longest {
			f.value = digestOf(f.value).text()
		}
		o.fields = append(o.fields, field{strings.Clone(f.name), strings.Clone(f.value)})
	}
	if len(all) > most {
		o.fields = append(o.fields, field{value: digestOf(flatten(all[most:])...).text()})
	}
	return o
}

// text has no word in it, so it is never taken for a generated value.
func (d digest) text() string {
	return strings.Map(func(digit rune) rune { return digit - '0' + '!' }, strconv.FormatUint(uint64(d), 10))
}

// unmatched returns the fields of each list that the other lacks.
func unmatched(a, b []field) (onlyA, onlyB []field) {
	onlyB = slices.Clone(b)
	for _, f := range a {
		if i := slices.Index(onlyB, f); i >= 0 {
			onlyB = slices.Delete(onlyB, i, i+1)
		} else {
			onlyA = append(onlyA, f)
		}
	}
	return onlyA, onlyB
}
