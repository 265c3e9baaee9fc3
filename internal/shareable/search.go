package shareable

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/traffic/har"
)

// A Search finds out which secrets some texts hold, in any spelling.
type Search struct {
	sought, found har.Secrets
	all           *strings.Replacer
}

// NewSearch begins one.
func NewSearch(secrets har.Secrets) *Search {
	return &Search{sought: secrets, found: har.Secrets{}, all: secrets.Replacer()}
}

// Add looks in a text.
func (s *Search) Add(text string) {
	if s.all.Replace(text) == text {
		return
	}
	for secret, placeholder := range s.sought {
		if (har.Secrets{secret: placeholder}).Replacer().Replace(text) != text {
			s.found[secret] = placeholder
		}
	}
}

// AddCall looks in a call.
func (s *Search) AddCall(c har.Call) {
	r := c.Request
	s.Add(fmt.Sprintln(r.URL, r.URL.Path, r.Header, string(r.Body), c.Header, string(c.Body)))
}

// AddFiles looks in the files below dir.
func (s *Search) AddFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		s.Add(string(content))
		return err
	})
}

// Found returns the secrets that were seen.
func (s *Search) Found() har.Secrets { return s.found }

// errNoLongerFails means that a packed example does not fail even with all its secrets.
var errNoLongerFails = errors.New("the reduced recording did not fail in its last replay, so it was not written: " +
	"if the failure is intermittent, try again with --repeat")

// Replaceable returns as many of the secrets as can be replaced together.
// stillFails has said yes to exactly the result.
func Replaceable(secrets har.Secrets, stillFails func(har.Secrets) (bool, error)) (har.Secrets, error) {
	replaced, verified := har.Secrets{}, false
	var try func(group []string) error
	try = func(group []string) error {
		more := maps.Clone(replaced)
		for _, secret := range group {
			more[secret] = secrets[secret]
		}
		fails, err := stillFails(more)
		if fails {
			replaced, verified = more, true
		}
		if fails || err != nil || len(group) <= 1 {
			return err
		}
		if err := try(group[:len(group)/2]); err != nil {
			return err
		}
		return try(group[len(group)/2:])
	}
	err := try(slices.Sorted(maps.Keys(secrets)))
	if err == nil && !verified && len(secrets) > 0 {
		err = try(nil)
	}
	if err == nil && !verified {
		err = errNoLongerFails
	}
	return replaced, err
}
