package tflang

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestOrderOfFiles(t *testing.T) {
	names := strings.Fields(".hidden.tf a.auto.tfvars.json a_override.tf b.tf b.tf.json b.tofu c.tf~ nooverride.tf " +
		"override.tofu.json prod.tfvars terraform.tfvars terraform.tfvars.json z.auto.tfvars")
	for want, got := range map[string][]string{
		"b.tf b.tf.json nooverride.tf a_override.tf":                              orderConfigFiles(names, Terraform),
		"b.tf.json b.tofu nooverride.tf a_override.tf override.tofu.json":         orderConfigFiles(names, Tofu),
		"terraform.tfvars terraform.tfvars.json a.auto.tfvars.json z.auto.tfvars": orderAutoVarFiles(names),
	} {
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestVarFileAsUsersSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("# note\r\nx = \"é\"\r\n")
	must(t, err)
	for name, text := range map[string]string{
		"plain.tfvars": `x = "é"`, "bom.tfvars": "\ufeffx = \"é\"\r\n", "utf16.tfvars": utf16, "cr.json": "{\r\"x\": \"é\"\r}",
	} {
		file, err := ReadVarFile(write(t, name, text))
		if got, _ := AsString(file.Values["x"]); err != nil || got != "é" {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
	for text, want := range map[string]string{"# note\rx = 1\r": "carriage returns", "\nx = hunter2": "a.tfvars:2"} {
		_, err := ReadVarFile(write(t, "a.tfvars", text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAddressStepsDropAnyKey(t *testing.T) {
	keys := rapid.StringOf(rapid.SampledFrom([]rune(`a."\[] ${%`)))
	for seed := range 200 {
		key := keys.Example(seed)
		index := "[" + string(hclwrite.TokensForValue(cty.StringVal(key)).Bytes()) + "]"
		got := AddressSteps("module.m" + index + ".data.a_b.c[0] (deposed object 1)")
		if !slices.Equal(got, []string{"module", "m", "data", "a_b", "c"}) {
			t.Fatalf("with the key %s: %q", index, got)
		}
	}
}

func TestParseProviderConfig(t *testing.T) {
	for address, want := range map[string]ProviderConfig{
		`provider["a/b"]`:                          {Source: "a/b"},
		`module.m.module.n.provider["a/b"].x["k"]`: {"module.m.module.n", "a/b", "x"},
		`my_type.provider_x["a/b"]`:                {},
		`my_type.the_provider["a/b"]`:              {},
		`provider.aws`:                             {},
	} {
		if got, ok := ParseProviderConfig(address); got != want || ok != (want.Source != "") {
			t.Errorf("%s gave %+v, %v", address, got, ok)
		}
	}
}
