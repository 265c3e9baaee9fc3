package versions

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/git"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

const (
	// lockRevisions is how many revisions of a lock file are read.
	lockRevisions = "50"
	// lockHistoryTimeout bounds the walk through a large repository in which the file seldom changes.
	lockHistoryTimeout = 2 * time.Second
	// noFetch keeps a partial clone from fetching the revisions that it lacks.
	noFetch = "protocol.allow=never"
)

// LockedBefore returns the entry that dir's lock file last had for a provider, of those in its git history that
// are older than v. It finds none if the history cannot be read quickly.
func LockedBefore(ctx context.Context, dir string, p tfaddr.Provider, v *version.Version) (tflang.LockEntry, bool) {
	var none tflang.LockEntry
	if _, err := os.Stat(filepath.Join(dir, tflang.LockFileName)); err != nil {
		return none, false
	}
	ctx, cancel := context.WithTimeout(ctx, lockHistoryTimeout)
	defer cancel()
	commits, err := git.Run(ctx, dir, "-c", noFetch,
		"rev-list", "--first-parent", "--max-count", lockRevisions, "HEAD", "--", tflang.LockFileName)
	if err != nil || commits == "" {
		return none, false
	}
	var request strings.Builder
	for commit := range strings.FieldsSeq(commits) {
		request.WriteString(commit + ":./" + tflang.LockFileName + "\n")
	}
	objects, err := git.WithInput(ctx, dir, request.String(), "-c", noFetch, "cat-file", "--batch")
	if err != nil {
		return none, false
	}
	answers := bufio.NewReader(strings.NewReader(objects + "\n"))
	for range strings.FieldsSeq(commits) {
		text := readObject(answers) // a commit that deletes the file has none
		if entry, found := tflang.FindLockEntry(text, p); found && entry.Version.LessThan(v) {
			return entry, true
		}
	}
	return none, false
}

// readObject reads one answer of `git cat-file --batch`: a line that ends in a size, and then that many bytes.
// It returns nil for an object that is missing.
func readObject(answers *bufio.Reader) []byte {
	header, err := answers.ReadString('\n')
	fields := strings.Fields(header)
	if err != nil || len(fields) < 2 {
		return nil
	}
	size, err := strconv.Atoi(fields[len(fields)-1])
	if err != nil {
		return nil
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(answers, content)
	if err != nil {
		return nil
	}
	return content[:size]
}
