package lab

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
)

// An exchange is what passed between Terraform and the providers in one run. It has the values that no input holds:
// those of data sources, of ephemeral resources, and of resources that were made or have changed.
type exchange struct {
	objects iter.Seq[protodata.Object]
	// fetched counts what Terraform says it read, as runner.Run.Fetched does.
	fetched map[string]int
}

// A survey is what an exchange shows without a schema.
type survey struct {
	// credentials are the values that are secret by their name or shape.
	credentials map[string]bool
	// given holds the arguments, and returned the answers' values, but for the ids, which any plan prints.
	given, returned map[string]bool
	// incomplete is set if an answer that Terraform got is not among the objects.
	incomplete bool
}

func (e exchange) survey() survey {
	s := survey{credentials: map[string]bool{}, given: map[string]bool{}, returned: map[string]bool{}}
	missing := 0
	for kind, count := range e.fetched {
		if kind != "data.terraform_remote_state" { // which no plugin serves
			missing += count
		}
	}
	judged := map[[2]string]bool{}
	for o := range e.objects {
		if o.Returned && o.Mode != protodata.Resource {
			missing--
		}
		for _, leaf := range o.Leaves {
			name := leaf.Path[len(leaf.Path)-1]
			if !o.Returned {
				s.given[leaf.Value] = true
			} else if !slices.Equal(leaf.Path, []string{"id"}) {
				s.returned[leaf.Value] = true
			}
			if pair := [2]string{name, leaf.Value}; !judged[pair] && !mention.IsProse(name) {
				judged[pair] = true
				s.judge(name, leaf.Value)
			}
		}
	}
	s.incomplete = missing > 0
	return s
}

func (s survey) judge(name, value string) {
	if credential.HintOf(name).Fits(value) && longEnough(value) {
		s.credentials[value] = true
	}
	for _, part := range credential.Within(value) {
		s.credentials[part] = true
	}
}

// marked returns the values that the schemas mark, and reports whether an answer that may hold one is missing.
func (e exchange) marked(types markedTypes) (secrets map[string]bool, incomplete bool) {
	secrets = map[string]bool{}
	answers := map[string]int{}
	byNames := map[string][]markedType{}
	for o := range e.objects {
		names := string(o.Mode) + " " + strings.Join(o.Names, " ")
		if _, known := byNames[names]; !known {
			byNames[names] = types.like(o)
		}
		for _, t := range byNames[names] {
			if o.Returned {
				answers[string(t.mode)+"."+t.name]++
			}
			for _, leaf := range o.Leaves {
				if t.marks.covers(leaf.Path) {
					secrets[leaf.Value] = true
				}
			}
		}
	}
	isShort := func(t markedType) bool {
		kind := string(t.mode) + "." + t.name
		return t.makes && answers[kind] < e.fetched[kind]
	}
	return secrets, slices.ContainsFunc(slices.Concat(types[protodata.Data], types[protodata.Ephemeral]), isShort)
}

// passedOn returns the fields of a secret JSON document that are in an argument, as jsondecode puts them there,
// or in a provider's words, as that argument's file may be lost.
func (s survey) passedOn(secret, words string) []string {
	return slices.DeleteFunc(fieldsOf(secret), func(field string) bool {
		for argument := range s.given {
			if argument == field || longEnough(field) && strings.Contains(argument, field) {
				return false
			}
		}
		return !quotes(words, field)
	})
}

// fieldsOf returns the values in a JSON object or list, at any depth, and none for another text.
func fieldsOf(document string) (fields []string) {
	var items []json.RawMessage
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(document), &members) == nil {
		items = slices.Collect(maps.Values(members))
	} else if json.Unmarshal([]byte(document), &items) != nil {
		return nil
	}
	for _, item := range items {
		field := string(item)
		if field == "null" {
			continue
		}
		_ = json.Unmarshal(item, &field) // what is no string stays as it is written
		fields = append(append(fields, field), fieldsOf(field)...)
	}
	return fields
}
