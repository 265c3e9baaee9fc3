package workspace

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// conversions are the functions that turn a secret into text in which it can no longer be recognised.
var conversions = map[string]function.Function{
	"base64decode": stringFunction(decodeBase64), "urldecode": stringFunction(url.QueryUnescape),
	"jsondecode": stdlib.JSONDecodeFunc, "yamldecode": ctyyaml.YAMLDecodeFunc, "csvdecode": stdlib.CSVDecodeFunc,
	"split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc, "regex": stdlib.RegexFunc, "replace": stdlib.ReplaceFunc,
	"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimsuffix": stdlib.TrimSuffixFunc,
	"lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc, "strrev": stdlib.ReverseFunc,
	"base64encode": stringFunction(encodeBase64),
	// Whoever has the hash of a password can try guesses against it.
	"md5": digest(md5.New, hex.EncodeToString), "sha1": digest(sha1.New, hex.EncodeToString),
	"sha256": digest(sha256.New, hex.EncodeToString), "sha512": digest(sha512.New, hex.EncodeToString),
	"base64sha256": digest(sha256.New, base64.StdEncoding.EncodeToString),
	"base64sha512": digest(sha512.New, base64.StdEncoding.EncodeToString),
}

var markingFunctions = func() map[string]function.Function {
	all := map[string]function.Function{
		"chomp": stdlib.ChompFunc, "element": stdlib.ElementFunc, "try": tryfunc.TryFunc,
		"sensitive":    valueFunction(markSensitive),
		"nonsensitive": valueFunction(func(v cty.Value) cty.Value { return v }), // it is still not for a public issue
	}
	maps.Copy(all, functions)
	maps.Copy(all, conversions)
	return all
}()

func markSensitive(v cty.Value) cty.Value { return v.Mark("sensitive") }

func decodeBase64(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	return string(data), err
}

func encodeBase64(text string) (string, error) {
	return base64.StdEncoding.EncodeToString([]byte(text)), nil
}

func digest(newHash func() hash.Hash, spell func([]byte) string) function.Function {
	return stringFunction(func(text string) (string, error) {
		h := newHash()
		_, err := io.WriteString(h, text)
		return spell(h.Sum(nil)), err
	})
}

func stringFunction(convert func(string) (string, error)) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			text, err := convert(args[0].AsString())
			return cty.StringVal(text), err
		},
	})
}

func valueFunction(convert func(cty.Value) cty.Value) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.DynamicPseudoType, AllowMarked: true}},
		Type:   func(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil },
		Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return convert(args[0]), nil },
	})
}

// newMarkingScope makes a scope for the search for secrets.
func newMarkingScope(n *call, parent *scope) *scope {
	s := &scope{call: n, parent: parent, known: map[string]cty.Value{}, marking: true}
	if parent != nil {
		s.functions = parent.functions
		return s
	}
	s.functions = maps.Clone(markingFunctions)
	s.functions["file"] = stringFunction(n.config.readSmallFile)
	s.functions["pathexpand"] = stringFunction(func(path string) (string, error) { return path, nil }) // file does it
	return s
}

// readSmallFile is Terraform's file function, for a file that is small enough to be a credential.
func (c *Config) readSmallFile(path string) (string, error) {
	const most = 256 << 10
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	path, err := filepath.EvalSymlinks(disk.Resolve(c.Dir, path))
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !c.bounds.hold(path) || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > most {
		return "", errors.New("not a small file of this configuration")
	}
	text, err := os.ReadFile(path)
	return string(text), err
}
