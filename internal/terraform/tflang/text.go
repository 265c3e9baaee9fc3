// Package tflang is the one reader of Terraform's files: which of them make up a module and what they declare
// ([ReadModule]), their encodings and two syntaxes, the values of variables, and the addresses, sources and version
// constraints that are written in them. It evaluates no references.
package tflang

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxText = 64 << 20

// Decode drops a byte order mark and converts the UTF-16 that one announces.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText returns the content of a configuration, variable or settings file as UTF-8.
func ReadText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(Decode(f), maxText+1))
	if len(text) > maxText {
		return nil, fmt.Errorf("%s is over the limit of %d MB for one configuration or variable file; split it",
			path, maxText>>20)
	}
	// HCL would read such a file as one line, which a leading comment swallows whole.
	if bytes.Contains(text, []byte("\r")) && !bytes.Contains(text, []byte("\n")) && !json.Valid(text) {
		return nil, fmt.Errorf("%s ends its lines with carriage returns alone, which Terraform does not accept; "+
			"save it with LF or CRLF", path)
	}
	return text, err
}

// IsJSON reports whether a file of this name is in JSON syntax.
func IsJSON(name string) bool { return strings.HasSuffix(name, ".json") }

// Parse reads native or JSON syntax, going by the name, which is also the one in ranges and diagnostics.
func Parse(text []byte, name string) (*hcl.File, hcl.Diagnostics) {
	if IsJSON(name) {
		return hcljson.Parse(text, name)
	}
	return hclsyntax.ParseConfig(text, name, hcl.InitialPos)
}

// ParseFile reads and parses a file.
func ParseFile(path string) (*hcl.File, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	file, diags := Parse(text, path)
	return file, FirstError(diags)
}

// FirstError leaves out later diagnostics, which mostly follow from the first. It is nil if none is an error.
func FirstError(diags hcl.Diagnostics) error {
	for _, d := range diags {
		if d.Severity == hcl.DiagError {
			return fmt.Errorf("%w Correct that file and run again", d)
		}
	}
	return nil
}
