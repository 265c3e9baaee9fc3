// Package shareable takes the secrets out of a reduced recording, and lists what may still be sensitive in it.
package shareable

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/tflang"
	"github.com/tfbisect/tfbisect/internal/traffic/har"
	"github.com/tfbisect/tfbisect/workspace"
)

// minLength is the length below which a value would be found in every other word.
const minLength = 4

// Placeholders gives each secret a placeholder of its own,
// so that values that were equal stay equal, and the rest stay apart.
func Placeholders(secrets []string) har.Secrets {
	placeholders := har.Secrets{}
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		switch n := len(placeholders) + 1; {
		case len(secret) < minLength, secret == "true", secret == "false", isPlaceholder(secret):
		case strings.Trim(secret, "0123456789") == "":
			placeholders[secret] = fmt.Sprintf("1%0*d", len(secret)-1, n) // it may be used as a number
		default:
			placeholders[secret] = fmt.Sprintf("%s-%d", har.Placeholder, n)
		}
	}
	return placeholders
}

func isPlaceholder(value string) bool {
	return strings.Contains(value, har.Placeholder) || strings.Contains(value, "PLACEH")
}

// namedValue matches a string and its name in JSON, in XML and in a form.
var namedValue = lazyregexp.New(`"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"|<([\w.-]+)>([^<]+)<|(?:^|&)([\w.-]+)=([^&]+)`)

// SecretsIn returns the values in a call's bodies whose names are those of credentials, as they are spelled there.
func SecretsIn(c har.Call) (secrets []string) {
	for _, body := range [][]byte{c.Request.Body, c.Body} {
		for _, match := range namedValue.FindAllSubmatch(body, -1) {
			parts := slices.DeleteFunc(match[1:], func(part []byte) bool { return part == nil })
			name, value := string(parts[0]), string(bytes.TrimSpace(parts[1]))
			if workspace.LooksSecret(name) && !pagingName.MatchString(name) {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}

// pagingName matches the tokens that only keep a client's place.
var pagingName = lazyregexp.New(`(?i)(next|page|continuation|client|request|idempotency|http)_?tokens?$`)

// ValuesIn returns every string in a variable file.
func ValuesIn(path string) (values []string, err error) {
	file, err := tflang.ReadVarFile(path)
	for _, value := range file.Values {
		for _, leaf := range cty.DeepValues(value) {
			if text, ok := tflang.AsString(leaf); ok {
				values = append(values, text)
			}
		}
	}
	return values, err
}

// ReplaceInFiles rewrites the text files below dir.
func ReplaceInFiles(dir string, replacer *strings.Replacer) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil || !utf8.Valid(content) {
			return err
		}
		return os.WriteFile(path, []byte(replacer.Replace(string(content))), 0o600)
	})
}
