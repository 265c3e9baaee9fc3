package commit

import (
	"cmp"
	"context"
	"io/fs"
)

// File reads a file at a branch or a tag. HEAD is the branch that the source was on, whichever commit has
// been built since. The error is fs.ErrNotExist if there is no such file.
func (r *Repo) File(ctx context.Context, ref, name string) ([]byte, error) {
	local := ref
	if ref == "HEAD" {
		local = cmp.Or(r.head, "origin/HEAD")
	}
	// A clone of the user's own clone has most branches only as remote-tracking ones.
	for _, at := range []string{local, "origin/" + ref} {
		blob, err := r.query(ctx, "rev-parse", "--verify", "--quiet", at+":"+name)
		if err != nil {
			return nil, err
		}
		if blob != "" {
			text, err := r.git(ctx, "cat-file", "blob", blob)
			return []byte(text), err
		}
	}
	return nil, fs.ErrNotExist
}
