package plugin

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of a schema's messages. Protocol 5 has no nested types, and a flag under that number.
const (
	schemaVersion, schemaBlock                    = 1, 2
	blockAttributes, blockTypes, blockLast        = 2, 3, 6
	itemName, attributeType, attributeNested      = 1, 2, 10
	attributeRequired, attributeOptional          = 4, 5
	attributeComputed                             = 6
	nestedBlock, nestedMode, nestedMin, nestedMax = 2, 3, 4, 5
	objectAttributes                              = 1
)

// How a block or an object is nested.
const nestSingle, nestList, nestSet, nestMap, nestGroup = 1, 2, 3, 4, 5

// plainlyValid reports whether Terraform is sure to accept a resource's schema. It says
// no to anything that it does not know, which leaves the decision to Terraform.
// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/configs/configschema/internal_validate.go
func plainlyValid(schema []byte) bool {
	m, ok := readFlat(schema, schemaBlock)
	return ok && int64(m.numbers[schemaVersion]) >= 0 && m.has[schemaBlock] && validBlock(m.bytes[schemaBlock], false)
}

// A flat message holds the last value of each field.
type flat struct {
	has     [attributeNested + 1]bool
	numbers [attributeNested + 1]uint64
	bytes   [attributeNested + 1][]byte
}

// readFlat reports false if the message has a field beyond last.
func readFlat(message []byte, last protowire.Number) (m flat, ok bool) {
	known := true
	ok = fields(message, func(number protowire.Number, field, value []byte) {
		known = known && number <= last
		if !known {
			return
		}
		m.has[number] = true
		if _, kind, _ := protowire.ConsumeTag(field); kind == protowire.BytesType {
			m.bytes[number] = value
		} else {
			m.numbers[number], _ = protowire.ConsumeVarint(value)
		}
	})
	return m, ok && known
}

func validBlock(block []byte, inSet bool) bool {
	valid := true
	names := map[string]bool{}
	wellFormed := fields(block, func(number protowire.Number, _, item []byte) {
		switch number {
		case blockAttributes:
			valid = valid && validAttribute(item, inSet, names)
		case blockTypes:
			valid = valid && validNestedBlock(item, inSet, names)
		default:
			valid = valid && number <= blockLast
		}
	})
	return wellFormed && valid
}

// validName reports whether a name is plain, and the first of its kind among names, which it joins.
func validName(name []byte, names map[string]bool) bool {
	odd := func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	before := len(names)
	names[string(name)] = true
	return len(names) > before && len(name) > 0 && !bytes.ContainsFunc(name, odd)
}

func validAttribute(attribute []byte, inSet bool, names map[string]bool) bool {
	m, ok := readFlat(attribute, attributeNested)
	required := m.numbers[attributeRequired] != 0
	supplied := m.numbers[attributeOptional] != 0 || m.numbers[attributeComputed] != 0
	switch kind := m.bytes[attributeType]; {
	case !ok || !validName(m.bytes[itemName], names) || required == supplied:
		return false
	case m.has[attributeNested]:
		return len(kind) == 0 && validObject(m.bytes[attributeNested], inSet)
	default:
		return len(kind) > 0 && (!inSet || !bytes.Contains(kind, []byte(`"dynamic"`)))
	}
}

func validObject(object []byte, inSet bool) bool {
	m, valid := readFlat(object, nestedMode)
	mode := m.numbers[nestedMode]
	names := map[string]bool{}
	fields(object, func(number protowire.Number, _, item []byte) {
		valid = valid && (number != objectAttributes || validAttribute(item, inSet || mode == nestSet, names))
	})
	return valid && mode >= nestSingle && mode <= nestMap
}

func validNestedBlock(nested []byte, inSet bool, names map[string]bool) bool {
	m, ok := readFlat(nested, nestedMax)
	mode := m.numbers[nestedMode]
	least := int64(m.numbers[nestedMin])
	most := int64(m.numbers[nestedMax])
	switch mode {
	case nestSingle:
		ok = ok && least == most && (most == 0 || most == 1)
	case nestList, nestSet:
		ok = ok && least >= 0 && (most == 0 || most >= least)
	default:
		ok = ok && (mode == nestMap || mode == nestGroup) && least == 0 && most == 0
	}
	return ok && validName(m.bytes[itemName], names) && m.has[nestedBlock] &&
		validBlock(m.bytes[nestedBlock], inSet || mode == nestSet)
}
