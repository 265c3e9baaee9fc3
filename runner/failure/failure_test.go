package failure

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	own     = "example.com/acme/terraform-provider-depot/depot."
	sdk     = "github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema."
	handler = "github.com/hashicorp/terraform-plugin-go/tfprotov5/internal/tfplugin5._Provider_ReadResource_Handler"
	nilMap  = "panic: interface conversion: interface {} is nil, not map[string]interface {}"
)

func stack(functions ...string) string {
	text := "goroutine 7 [running]:\n"
	for i, function := range functions {
		text += fmt.Sprintf("%s({0x1, 0xc000?}, ...)\n\t/src/depot/file.go:%d +0x1c\n", function, 10+i)
	}
	return text + "created by google.golang.org/grpc.(*Server).serve in goroutine 1\n\t/src/grpc/server.go:9 +0x2\n"
}

func crashOutput(message string, functions ...string) string {
	return `
Error: Plugin did not respond

  with depot_shelf.bystander,

It failed to respond to the plugin.(*GRPCProvider).UpgradeResourceState call.

Error: Request cancelled

  with module.a["x"].depot_shelf.top,
  on main.tf line 3, in resource "depot_shelf" "top":
   3: resource "depot_shelf" "top" {

The plugin.(*GRPCProvider).ReadResource request was cancelled.

Stack trace from the terraform-provider-depot_v1.2.3_x5 plugin:

` + message + "\n\n" + stack(append(functions, handler)...) + "\nError: The terraform-provider-depot_v1.2.3_x5 plugin crashed!\n"
}

func TestParseCrash(t *testing.T) {
	got := Parse(crashOutput(nilMap+" [recovered]",
		own+"logPanic.func1", "panic", sdk+"(*ResourceData).Set", own+"flattenShelf", own+"(*shelf).Read", sdk+"(*Resource).read"))
	got.Trace, got.Errors = "", nil
	want := &Failure{
		Kind: Crash, Message: nilMap + " [recovered]", Frames: []string{own + "flattenShelf", own + "(*shelf).Read"},
		RPC: "ReadResource", Addresses: []string{`module.a["x"].depot_shelf.top`}, Plugin: "terraform-provider-depot_v1.2.3_x5",
		Locations: []Location{shelfLocation},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestProviderInAModuleOfAnyName(t *testing.T) {
	got := Parse(crashOutput(nilMap, "crypto/rand.Int", sdk+"(*Set).add", "example.com/acme/depot.hash"))
	if want := []string{"example.com/acme/depot.hash"}; !slices.Equal(got.Frames, want) {
		t.Errorf("got %v, want %v", got.Frames, want)
	}
}

func TestParseCoreCrash(t *testing.T) {
	const core = "github.com/hashicorp/terraform/internal/"
	const rule = "!!!!!!!! TERRAFORM CRASH !!!!!!!!\n\n"
	trace := stack("runtime/debug.Stack", core+"logging.PanicHandler", "panic", "github.com/zclconf/go-cty/cty.Value.True", core+"command.render")
	for name, text := range map[string]string{
		"banner":    rule + "It crashed.\n\n" + rule + "panic: value is marked\n" + trace,
		"no prefix": rule + "It crashed.\n\n" + rule + "value is marked\n" + trace,
		"no banner": "panic: value is marked\n\n" + trace,
	} {
		got := Parse(text)
		if !got.Core || got.Message != "panic: value is marked" || !slices.Equal(got.Frames, []string{core + "command.render"}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestCompareCrashes(t *testing.T) {
	const race, nilPointer = "fatal error: concurrent map ", "panic: runtime error: invalid memory address or nil pointer dereference"
	const moved = "example.org/terraform-provider-depot/v3/internal/shelves."
	base := crashOutput(nilMap, own+"expand", own+"create")
	for _, c := range []struct {
		name, a, b string
		want       Likeness
	}{
		{"moved package", base, crashOutput(nilMap, moved+"expand", moved+"build"), Same},
		{"library frames above", base, crashOutput(nilMap, sdk+"get", own+"expand"), Same},
		{"same message elsewhere", base, crashOutput(nilMap, own+"hash", sdk+"(*Set).add"), Unlike},
		{"other kind of panic", base, crashOutput(nilPointer, own+"expand", own+"create"), Unlike},
		{"renamed", base, crashOutput(nilMap, own+"expandAll", own+"create"), Renamed},
		{"renamed, other RPC", base, strings.ReplaceAll(crashOutput(nilMap, own+"expandAll", own+"create"), "ReadResource", "Configure"), Unlike},
		{"other receiver", crashOutput(nilMap, own+"(*a).Read", own+"x"), crashOutput(nilMap, own+"(*b).Read", own+"y"), Unlike},
		{"inlined closure", crashOutput(nilMap, own+"reader.func1"), crashOutput(nilMap, own+"Provider.reader.func7"), Same},
		{"varying attribute", crashOutput(`panic: bad "a"`, own+"morph"), crashOutput(`panic: bad "b"`, own+"morph"), Same},
		{"any map race", crashOutput(race+"writes", own+"f"), crashOutput(race+"read and map write", "runtime.throw", own+"f"), Same},
		{"panic text as an error", base, "\nError: " + nilMap + "\n", Unlike},
	} {
		if got := Compare(Parse(c.a), Parse(c.b)); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func errorOutput(address, detail string) string {
	return fmt.Sprintf("\nError: reading shelf\n\n  with %s,\n  on main.tf line 1, in resource \"a\" \"b\":\n   1: x\n\n%s\n", address, detail)
}

func TestCompareErrors(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want Likeness
	}{
		{"denied, RequestID: ABCxyz", "denied, RequestID: QRSuvw", Same},
		{"failed 0b5c1a9e-aaaa-4bbb-8ccc-0123456789ab", "failed ffffffff-1111-4222-8333-abcdefabcdef", Same},
		{"expired at 2026-01-02T03:04:05Z after 1.5s", "expired at 2027-11-12T13:14:15.5+01:00 after 2m3s", Same},
		{"open /tmp/one/my config/a: gone", "open /var/two/my\nconfig/a: gone", Same},
		{"read tcp 10.0.0.1:4312->10.0.0.2:443: reset", "read tcp 10.0.0.1:55001->10.0.0.9:443: reset", Same},
		{"one two\nthree", "one\ntwo three", Same},
		{"status 403", "status 404", Unlike},
		{".size: was cty.NumberIntVal(1), but now cty.NumberIntVal(7).", ".size: was cty.NumberIntVal(1), but now cty.NumberIntVal(9).", Same},
		{".size: was cty.NumberIntVal(1), but now cty.NumberIntVal(7).", ".rank: was cty.NumberIntVal(1), but now cty.NumberIntVal(7).", Unlike},
	} {
		if got := Compare(Parse(errorOutput("depot_shelf.a[0]", c.a)), Parse(errorOutput("depot_shelf.a[1]", c.b))); got != c.want {
			t.Errorf("%q and %q: got %d, want %d", c.a, c.b, got, c.want)
		}
	}
	if Compare(Parse(errorOutput("depot_shelf.a", "x")), Parse(errorOutput("depot_shelf.b", "x"))) != Unlike {
		t.Error("errors at different resources are taken for the same")
	}
}

func TestLostTraceAndBlocked(t *testing.T) {
	lost, _, _ := strings.Cut(crashOutput(nilMap), "Stack trace")
	if !Parse(lost).LostTrace() || Parse(crashOutput(nilMap, own+"f")).LostTrace() {
		t.Error("LostTrace must hold without a trace, and only then")
	}
	for text, want := range map[string]bool{
		"Error: Failed to load plugin schemas\n\nIncompatible API\nversion with plugin":                                 true,
		"Error: Resource instance managed by newer provider version":                                                    true,
		"Error: state snapshot was created by Terraform v9.0.0, which is newer than current":                            true,
		"Error: Unsupported block type\n\n  on a.tf line 2, in resource \"a_b\" \"c\":\n 2: x":                          true,
		"Error: failed to read schema for action.a_b.c in x/y/a: provider x/y/a does not have an action schema for a_b": true,
		"Error: Invalid Attribute Combination":                                                                          false,
	} {
		if _, got := Parse(text).Blocked(); got != want {
			t.Errorf("%q: blocked is %v", text, got)
		}
	}
}

// Any mix of the ways in which pasting mangles a trace must leave its signature alone.
func TestCleanUndoesPasting(t *testing.T) {
	original := crashOutput(nilMap, sdk+"(*Set).add", own+"hash", own+"(*shelf).Read")
	prefixed := func(prefix string) func(string) string {
		return func(s string) string { return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix) }
	}
	manglings := []func(string) string{
		strings.NewReplacer("\t", "    ").Replace,
		strings.NewReplacer("/src/depot/", `C:\Users\Some One\depot\`, "_x5", "_x5.exe").Replace,
		strings.NewReplacer("example.com/", "proxy.internal/mirror/").Replace,
		strings.NewReplacer("provider-depot/depot", "provider-depot-beta/depot-beta").Replace,
		prefixed("\x1b[31m│\x1b[0m \x1b[0m"),
		prefixed("2026-03-01T10:00:00.1234567Z "),
		prefixed("[10:00:01] "),
		func(s string) string { return "It broke (again):\n```text\n" + s + "\n```\nAny ideas?" },
		prefixed("> "),
		strings.NewReplacer("\n", "\r\n").Replace,
		strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace,
	}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		text := original
		for _, mangle := range manglings {
			if r.IntN(2) == 0 {
				text = mangle(text)
			}
		}
		got := Parse(Clean(text))
		if got == nil || got.Message != nilMap || len(got.Frames) != 2 || Compare(Parse(original), got) != Same {
			t.Fatalf("seed %d: got %+v from\n%s", seed, got, text)
		}
		if version := Releases(Clean(text))["depot"]; version != "1.2.3" {
			t.Fatalf("seed %d: release %q", seed, version)
		}
		// Cut anywhere, the text must not give a crash in another function.
		if cut := Parse(Clean(text[:r.IntN(len(text))])); cut != nil && len(cut.Frames) > 1 && Compare(got, cut) != Same {
			t.Fatalf("seed %d: cut text gives %v", seed, cut.Frames)
		}
	}
}

func TestCleanReadsALog(t *testing.T) {
	const prefix = "2026-03-01T10:00:00.123+0100 [ERROR] provider.terraform-provider-depot_v2.0.0-rc1: "
	log := prefix + strings.ReplaceAll(nilMap+"\n\n"+stack(own+"hash"), "\n", "\n"+prefix)
	got := Parse(Clean(strings.ReplaceAll(log, ": \n", "\n"))) // an empty line has no colon
	if !strings.HasPrefix(got.Trace, nilMap+"\n\ngoroutine 7") {
		t.Errorf("got trace %q", got.Trace)
	}
	if got.Plugin != "terraform-provider-depot_v2.0.0-rc1" || !slices.Equal(got.Frames, []string{own + "hash"}) {
		t.Errorf("got %+v", got)
	}
	want := map[string]string{"depot": "2.0.0-rc1", "other": "1.0.0", "Terraform": "1.9.1"}
	if diff := cmp.Diff(want, Releases(log+"\nTerraform v1.9.1\n+ provider example.com/acme/other v1.0.0\n")); diff != "" {
		t.Error(diff)
	}
}
