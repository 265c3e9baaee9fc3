package lab

import (
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
)

func object(mode protodata.Mode, name string, returned bool, attributesAndValues ...string) protodata.Object {
	o := protodata.Object{Block: protodata.Block{Mode: mode, Type: name}, Returned: returned}
	for pair := range slices.Chunk(attributesAndValues, 2) {
		o.Leaves = append(o.Leaves, protodata.Leaf{Path: pair[:1], Value: pair[1]})
	}
	return o
}

func TestWhatAnExchangeMarks(t *testing.T) {
	schema := func(attributes map[string]*tfjson.SchemaAttribute) *tfjson.Schema {
		return &tfjson.Schema{Block: &tfjson.SchemaBlock{Attributes: attributes}}
	}
	plain := &tfjson.SchemaAttribute{Optional: true}
	types := markedTypesOf(&tfjson.ProviderSchemas{Schemas: map[string]*tfjson.ProviderSchema{"acme": {
		ConfigSchema: schema(map[string]*tfjson.SchemaAttribute{"value": {Sensitive: true}}),
		DataSourceSchemas: map[string]*tfjson.Schema{
			"acme_secret": schema(map[string]*tfjson.SchemaAttribute{"name": plain, "value": {Sensitive: true, Computed: true}}),
			"acme_tag":    schema(map[string]*tfjson.SchemaAttribute{"name": plain, "value": plain}),
		},
		EphemeralResourceSchemas: map[string]*tfjson.Schema{
			"acme_lease": schema(map[string]*tfjson.SchemaAttribute{"name": plain, "value": {Computed: true}}),
		},
	}}}, isNeverShown)
	fetched := func(value string) protodata.Object {
		return object(protodata.Data, "acme_secret", true, "name", "n", "value", value)
	}
	given := func(value string) protodata.Object { return object(protodata.Resource, "acme_db", false, "dsn", value) }
	const document = `{"word":"sesame","engine":"postgres"}`
	for name, c := range map[string]struct {
		objects []protodata.Object
		want    []string
	}{
		"a data source":         {[]protodata.Object{fetched("v"), fetched("v")}, []string{"v"}},
		"one just like it":      {[]protodata.Object{object(protodata.Data, "acme_tag", true, "name", "n", "value", "v")}, nil},
		"a resource so named":   {[]protodata.Object{object(protodata.Resource, "acme_secret", true, "value", "v")}, nil},
		"an ephemeral resource": {[]protodata.Object{object(protodata.Ephemeral, "acme_lease", true, "name", "n", "value", "v")}, []string{"v"}},
		"a provider's block":    {[]protodata.Object{object(protodata.Provider, "", false, "value", "v")}, []string{"v"}},
		"a field passed on":     {[]protodata.Object{given("postgres"), fetched(document), given("db://sesame@host")}, []string{document, "sesame"}},
		"a short item":          {[]protodata.Object{fetched(`[731,null]`), given("731"), given("7310"), given("null")}, []string{`[731,null]`, "731"}},
		"JSON in JSON":          {[]protodata.Object{fetched(`["[\"sesame\"]"]`), given("sesame")}, []string{`["[\"sesame\"]"]`, "sesame"}},
	} {
		var e exchange
		var got []string
		for _, o := range c.objects {
			e.add(o)
			got = append(got, e.newlyMarked(types)...)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhichFieldsOfASecretAProviderQuotes(t *testing.T) {
	var e exchange
	e.addFields(`["Wolfsbane",731,4821,null,"unused"]`)
	if got := e.fieldsQuotedIn("the profiles Wolfsbane and 4821 are null"); !slices.Equal(got, []string{"Wolfsbane", "4821"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhichTextsAreFromAProvider(t *testing.T) {
	var e exchange
	e.add(object(protodata.Resource, "acme_net", true, "id", "net-0a1b2c3d4e5f6a7b8"))
	e.add(object(protodata.Resource, "acme_db", false, "net", "net-0a1b2c3d4e5f6a7b8", "hash", "ONSXGYLNMU2DE"))
	e.add(object(protodata.Resource, "acme_db", true, "hash", "ONSXGYLNMU2DE"))
	for text, want := range map[string]bool{"0a1b2c3d4e5f6a7b8": true, "ONSXGYLNMU2DE": false, "unseen": false} {
		if got := e.isFromAProvider(text); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestOpaqueWords(t *testing.T) {
	for text, want := range map[string][]string{
		"RDS: CreateDBInstanceReadReplica, Ec2InstanceConnectEndpoint, GetS3AccessPointPolicy: UNAUTHENTICATED": nil,
		"RequestID: 4b1a2c3d-0e9f-4a8b-9c7d-6e5f4a3b2c1d at 20260101T000000Z in project 1234567890123":          nil,
		"got (*string)(0x2c000123456a0) for ListMFADeviceTags and DescribeSSLPolicies":                          nil,
		"refused ONSXGYLNMU2DE=== and $2a$10$N9qo8uLOickgx2ZMRZoMye, or 5f4dcc3b5aa765d6": {
			"ONSXGYLNMU2DE===", "N9qo8uLOickgx2ZMRZoMye", "5f4dcc3b5aa765d6",
		},
	} {
		if got := opaqueWords(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestALogIsHeldFromAProvidersFirstLine(t *testing.T) {
	const before = "Warning: Provider development overrides are in effect\ndata.a_b.c: Reading...\n"
	for _, rest := range []string{"Error: no\nmore\n", "│ Warning: no\n", "panic: no\n", "after a loss\nmore\n"} {
		var shown strings.Builder
		var lost bool
		log := &heldLog{to: &shown, catchUp: func() bool { return !lost }}
		for line := range strings.Lines(before + rest) {
			lost = line == "after a loss\n"
			_, _ = log.Write([]byte(line))
		}
		early := shown.String()
		log.release()
		if early != before || shown.String() != before+rest {
			t.Errorf("showed %q, and then %q", early, shown.String())
		}
	}
}

func TestWhichValuesWereFetched(t *testing.T) {
	block := &tfjson.SchemaBlock{Attributes: map[string]*tfjson.SchemaAttribute{
		"id": {Computed: true}, "value": {Sensitive: true, Optional: true, Computed: true},
	}}
	schemas := map[string]*tfjson.Schema{"acme_secret": {Block: block}}
	types := markedTypesOf(&tfjson.ProviderSchemas{Schemas: map[string]*tfjson.ProviderSchema{
		"acme": {ResourceSchemas: schemas, EphemeralResourceSchemas: schemas},
	}}, isMarked)
	got := types.fetchedIn([]protodata.Object{
		object(protodata.Ephemeral, "acme_secret", true, "id", "one", "value", "fetched"),
		object(protodata.Resource, "acme_secret", false, "value", "given"),
		object(protodata.Resource, "acme_secret", true, "id", "two", "value", "given"),
	})
	if !slices.Equal(got, []string{"fetched"}) {
		t.Errorf("got %q", got)
	}
}
