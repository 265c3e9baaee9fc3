package changelog

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-version"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

func span(after, through string) Span {
	s := Span{Through: version.Must(version.NewVersion(through))}
	s.After, _ = version.NewVersion(after)
	return s
}

// padding makes a section too long to be quoted whole.
var padding = strings.Repeat("* resource/acme_other: Add `size`\n", shortSection+1)

func texts(lines []Line) (all []string) {
	for _, l := range lines {
		all = append(all, l.Version+" "+l.Text)
	}
	return all
}

func TestBearing(t *testing.T) {
	names := namesOf([]string{"acme_load_balancer", "acme_disk"})
	for entry, want := range map[string]bearing{
		"resource/acme_disk: Fix a crash":                           namesType,
		"`acme_disk` - fix a crash":                                 namesType,
		"storage: fixed a crash in `acme_disk`.":                    namesType,
		`**acme\_disk**: fix`:                                       namesType,
		"__acme_disk__: fix":                                        namesType,
		"network: `load_balancer` takes a name":                     namesType,
		"provider: Retry `acme_other` too":                          providerWide,
		"all: Keep null values":                                     providerWide,
		"`provider`: new login":                                     providerWide,
		"dependencies: `sdk` - update to v2":                        providerWide,
		"Move to the new SDK ([#1](https://x.test/a_b))":            providerWide,
		"resource/acme_disk_snapshot: Fix a crash":                  unrelated,
		"resource/other_acme_disk: Fix a crash":                     unrelated,
		"network: `acme_big_load_balancer` takes a name":            unrelated,
		"storage: a disk may be larger":                             unrelated,
		"**New Resource:** `acme_tape`":                             unrelated,
		"`cdn` - use the new API":                                   unrelated,
		"Switch to another linter":                                  unrelated,
		"Update the README":                                         unrelated,
		"Add `max_size` to pools":                                   unrelated,
		"storage: see [the guide](https://x.test/guides/acme_disk)": unrelated,
	} {
		if got := bearingOf(entry, names); got != want {
			t.Errorf("%s: got %d, want %d", entry, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"headings": {
			"# Changelog\nIntro\n## Unreleased\n* no\n## 1.4.0 (May 1)\n* a\n## [1.3.0](https://x.test) - 2026\n### Fixed\n- b\n" +
				"### [v1.2.1]\n+ c\n# Version 1.2.0-rc1\n* d\n",
			[]string{"1.4.0 a", "1.3.0 b", "1.2.1 c", "1.2.0-rc1 d"},
		},
		"labels and paragraphs": {
			"## 1.0.0\nBUG FIXES:\n* a\nNOTES\n\nAll is\nnew.\n\n**Features:**\n---\n<!-- x -->\n[1.0.0]: https://x.test\n",
			[]string{"1.0.0 a", "1.0.0 All is new."},
		},
		"wrapped and nested": {"## 1.0.0\n* a\nb\n  - c\n * d\n", []string{"1.0.0 a b - c", "1.0.0 d"}},
		"another heading":    {"## 1.0.0\n* a\n## Thanks\n* no\n", []string{"1.0.0 a"}},
		"code":               {"## 1.1.0\n* a\n```\n# 9.0.0\n* no\n```\n* b\n```\n## 1.0.0\n* c", []string{"1.1.0 a", "1.1.0 b", "1.0.0 c"}},
		"CRLF and colours":   {"\x1b[1m## 1.0.0\x1b[0m\r\n\r\n* a\r\n", []string{"1.0.0 a"}},
		"no changelog":       {"<html>\n* a\n", nil},
	} {
		var got []string
		for _, s := range parse(c.text) {
			for _, entry := range s.entries {
				got = append(got, s.version.Original()+" "+entry)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestMentions(t *testing.T) {
	sections := parse("## 1.4.0\n* acme_disk: later\n" +
		"## 1.3.0\n* provider: wide\n* acme_disk: named\n" + padding +
		"## 1.2.1\n* acme_tape: short\n" +
		"## 1.2.0\n* acme_disk: earlier\n" + padding)
	for _, c := range []struct {
		after, through string
		want           []string
	}{
		{"1.2.0", "1.3.0", []string{"1.3.0 acme_disk: named", "1.3.0 provider: wide", "1.2.1 acme_tape: short"}},
		{"", "1.2.0", []string{"1.2.0 acme_disk: earlier"}},
		{"1.4.0-rc1", "1.4.0-rc2", []string{"1.4.0 acme_disk: later"}},
	} {
		got := mentions(sections, span(c.after, c.through), []string{"acme_disk"})
		if diff := cmp.Diff(c.want, texts(got)); diff != "" {
			t.Errorf("after %s through %s: %s", c.after, c.through, diff)
		}
	}
}

// repository serves files, and answers 404 for the others unless it is down.
func repository(t *testing.T, files map[string]string, down bool) (address string, asked *[]string) {
	asked = new([]string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		*asked = append(*asked, r.URL.Path)
		switch text, found := files[r.URL.Path]; {
		case down:
			w.WriteHeader(http.StatusForbidden)
		case found:
			_, _ = fmt.Fprint(w, text)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, asked
}

func TestOlderReleasesAreLookedForElsewhere(t *testing.T) {
	address, asked := repository(t, map[string]string{
		"/HEAD/CHANGELOG.md":        "## 5.0.0\n* five\n",
		"/HEAD/CHANGELOG-v4.md":     "## 4.9.0\n* four\n## 4.8.0\n* old\n",
		"/HEAD/CHANGELOG_v3.md":     "## 3.0.0\n* three\n",
		"/release/2.x/CHANGELOG.md": "## 3.0.0\n* again\n## 2.0.0\n* two\n",
		"/v1.0.0/CHANGELOG.md":      "## 1.0.0\n* one\n",
	}, false)
	log := In(served(address, httpclient.New(nil)))
	for i, c := range []struct{ after, through, want string }{
		{"", "5.0.0", "5.0.0 five"},
		{"4.8.0", "5.0.0", "4.9.0 four, 5.0.0 five"},
		{"2.0.0", "3.0.0", "3.0.0 three"},
		{"", "2.0.0", "2.0.0 two"},
		{"", "1.0.0", "1.0.0 one"},
	} {
		got, err := log.Mentions(t.Context(), span(c.after, c.through), nil)
		if err != nil || strings.Join(texts(got), ", ") != c.want {
			t.Errorf("through %s: got %q and %v, want %s", c.through, texts(got), err, c.want)
		}
		if i == 0 && len(*asked) != 1 {
			t.Errorf("asked for %q", *asked)
		}
	}
	if _, err := log.Mentions(t.Context(), span("", "0.1.0"), nil); !errors.Is(err, ErrNotListed) {
		t.Errorf("a release that is not listed gave %v", err)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(*asked)))) != len(*asked) {
		t.Errorf("a file was read twice: %q", *asked)
	}
}

func TestAServerThatFailsIsAskedOnce(t *testing.T) {
	address, asked := repository(t, nil, true)
	log := In(served(address, httpclient.New(nil)))
	for _, through := range []string{"2.0.0", "1.0.0"} {
		if _, err := log.Mentions(t.Context(), span("0.1.0", through), nil); httpclient.CauseOf(err) != httpclient.Denied {
			t.Errorf("got %v", err)
		}
	}
	if len(*asked) != 1 {
		t.Errorf("asked for %q", *asked)
	}
}

func TestNamedLocations(t *testing.T) {
	const text = "## 1.0.0\n* one\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	address, _ := repository(t, map[string]string{"/log": text}, false)
	locations := []string{address + "/log"}
	for _, content := range []string{"\ufeff" + text, wide} {
		name := filepath.Join(t.TempDir(), "my log.md")
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		locations = append(locations, name)
	}
	for _, location := range locations {
		got, err := At(location, httpclient.New(nil)).Mentions(t.Context(), span("", "1.0.0"), nil)
		if err := errors.Join(err, CheckLocation(location)); err != nil || !slices.Equal(got, []Line{{"1.0.0", "one"}}) {
			t.Errorf("%s: got %v and %v", location, got, err)
		}
	}
	for _, bad := range []string{"", t.TempDir(), "missing.md", "ftp://example.test/log"} {
		if CheckLocation(bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	page := webAddress("https://github.com/acme/thing/blob/release/5.x/CHANGELOG.md")
	if page.String() != "https://raw.githubusercontent.com/acme/thing/release/5.x/CHANGELOG.md" {
		t.Errorf("a file's page gave %s", page)
	}
}
