package lab

import (
	"maps"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
)

func TestWhatAnExchangeMarks(t *testing.T) {
	schema := func(attributes map[string]*tfjson.SchemaAttribute) *tfjson.Schema {
		return &tfjson.Schema{Block: &tfjson.SchemaBlock{Attributes: attributes}}
	}
	plain := &tfjson.SchemaAttribute{Optional: true}
	types := markedTypesOf(&tfjson.ProviderSchemas{Schemas: map[string]*tfjson.ProviderSchema{"acme": {
		DataSourceSchemas: map[string]*tfjson.Schema{
			"acme_secret": schema(map[string]*tfjson.SchemaAttribute{"id": plain, "name": plain, "value": {Sensitive: true, Computed: true}}),
			"acme_tag":    schema(map[string]*tfjson.SchemaAttribute{"id": plain, "key": plain, "value": plain}),
		},
		EphemeralResourceSchemas: map[string]*tfjson.Schema{
			"acme_lease": schema(map[string]*tfjson.SchemaAttribute{"name": plain, "value": {Computed: true}}),
		},
	}}})
	answer := func(mode protodata.Mode, names string) protodata.Object {
		o := protodata.Object{Message: protodata.Message{Mode: mode, Returned: true}, Names: strings.Fields(names)}
		for _, name := range o.Names {
			o.Leaves = append(o.Leaves, protodata.Leaf{Path: []string{name}, Value: "its " + name})
		}
		return o
	}
	secret := answer(protodata.Data, "id name value")
	for name, c := range map[string]struct {
		object     protodata.Object
		fetched    map[string]int
		want       string
		incomplete bool
	}{
		"a data source":         {secret, map[string]int{"data.acme_secret": 1}, "its value", false},
		"of another release":    {answer(protodata.Data, "id name region value"), nil, "its value", false},
		"of another type":       {answer(protodata.Data, "id key value"), nil, "", false},
		"an ephemeral resource": {answer(protodata.Ephemeral, "name value"), map[string]int{"ephemeral.acme_lease": 1}, "its value", false},
		"a secret is missing":   {secret, map[string]int{"data.acme_secret": 2}, "its value", true},
		"no secret is missing":  {secret, map[string]int{"data.acme_secret": 1, "data.acme_tag": 1}, "its value", false},
	} {
		marked, incomplete := exchange{slices.Values([]protodata.Object{c.object}), c.fetched}.marked(types)
		if got := strings.Join(slices.Sorted(maps.Keys(marked)), ", "); got != c.want || incomplete != c.incomplete {
			t.Errorf("%s: got %q, incomplete %t", name, got, incomplete)
		}
	}
}

func TestWhichFieldsOfASecretArePassedOn(t *testing.T) {
	s := survey{given: map[string]bool{"db://sesame@host": true, "731": true}}
	for secret, want := range map[string][]string{
		`{"word":"sesame","engine":"postgres"}`: {"sesame"},
		`["Wolfsbane",731,4821,null,"unused"]`:  {"4821", "731", "Wolfsbane"},
		`{"inner":"{\"words\":[\"sesame\"]}"}`:  {"sesame"},
		"sesame":                                nil,
		"null":                                  nil,
	} {
		got := s.passedOn(secret, "the profiles Wolfsbane and 4821 are null")
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", secret, got, want)
		}
	}
}

func TestWhichBlocksMayBringSecrets(t *testing.T) {
	known := markedTypes{
		protodata.Data:     {{name: "acme_secret", makes: true}, {name: "acme_login"}},
		protodata.Resource: {{name: "acme_key", makes: true}},
	}
	for _, c := range []struct {
		types         markedTypes
		address       string
		applies, want bool
	}{
		{nil, "module.data.acme_key.a", false, false},
		{nil, "acme_tag.a", true, true},
		{nil, "module.m.ephemeral.acme_lease.a", false, true},
		{known, "module.m.data.acme_secret.a", false, true},
		{known, "data.acme_login.a", false, false},
		{known, "data.acme_key.a", true, false},
		{known, "acme_key.a", false, false},
		{known, "acme_key.a", true, true},
	} {
		if got := c.types.mayBringSecrets([]string{c.address}, c.applies); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestWhichBlocksHaveASecret(t *testing.T) {
	types := markedTypes{protodata.Resource: {{name: "acme_key"}}, protodata.Provider: {{}}}
	for address, want := range map[string]bool{
		`module.m["a.b"].acme_key.a[0]`:       true,
		"data.acme_key.a":                     false,
		"acme_tag.a":                          false,
		"output.a":                            false,
		`provider["example.com/acme/acme"]`:   true,
		`provider["example.com/acme/acme"].b`: true,
	} {
		if got := types.hasSecret(address); got != want {
			t.Errorf("%s: got %t", address, got)
		}
	}
}

func TestFreeValues(t *testing.T) {
	for text, want := range map[string][]string{
		"creating RDS DB: InvalidParameterValue: password_wo isn't valid in 6.1.0 (StatusCode: 400)": nil,
		`refused Tr0ub4dor&3, correct-horse and (xKqPzLmW).`:                                         {"Tr0ub4dor&3", "correct-horse", "xKqPzLmW"},
		`got "open sesame" and 'sesame', pin 4711`:                                                   {"open sesame", "sesame", "4711"},
	} {
		if got := freeValues(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestALogIsHeldFromAProvidersFirstLine(t *testing.T) {
	const before = "Warning: Provider development overrides are in effect\ndata.a_b.c: Reading...\n"
	for _, rest := range []string{"Error: no\nmore\n", "│ Warning: no\n", "panic: no\n"} {
		var shown strings.Builder
		log := &heldLog{to: &shown}
		for line := range strings.Lines(before + rest) {
			_, _ = log.Write([]byte(line))
		}
		early := shown.String()
		log.release()
		if early != before || shown.String() != before+rest {
			t.Errorf("showed %q, and then %q", early, shown.String())
		}
	}
}
