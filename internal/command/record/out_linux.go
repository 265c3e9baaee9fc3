package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// checkOut makes sure that out is free or holds a recording, and says whether that is of a failed command.
func checkOut(out string) (holdsFailure bool, err error) {
	if !disk.IsDir(filepath.Dir(out)) {
		return false, fmt.Errorf("there is no directory %s for --out", filepath.Dir(out))
	}
	info, err := os.Lstat(out)
	if errors.Is(err, os.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return false, nil
	}
	if err == nil && info.Mode().IsRegular() {
		if old, err := recording.Open(out); err == nil {
			return old.Failed, old.Close()
		}
	}
	return false, fmt.Errorf("%s exists and is not a recording, so it is left alone; give --out another name", out)
}

// writeOut writes a recording. A failure may never happen again, so a recording of
// one that is in the way gets a numbered name, which is returned.
func writeOut(out string, contents recording.Contents) (kept string, err error) {
	holdsFailure, err := checkOut(out) // the command may have written there
	if err != nil {
		return "", err
	}
	if holdsFailure {
		kept = freeName(out)
		if err := os.Rename(out, kept); err != nil {
			return "", err
		}
	}
	if err := recording.Write(out, contents); err != nil {
		if kept != "" && os.Rename(kept, out) != nil {
			out += " (the earlier recording is now " + kept + ")"
		}
		return "", fmt.Errorf("writing %s: %s", out, strings.Split(err.Error(), "\n")[0])
	}
	return kept, nil
}

// freeName returns the first of a.1.tfrec, a.2.tfrec and so on that does not exist.
func freeName(path string) string {
	extension := filepath.Ext(path)
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, extension), n, extension)
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
