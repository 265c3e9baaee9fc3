package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/shellfile"
)

// scriptsFile records the files that --script and --reset name. The runs of earlier releases have none.
const scriptsFile = "scripts.json"

// CheckScripts records the files that the user's commands name. For a run that is being resumed, it first returns
// an error if one has been edited since, or if there is no telling. configDir is where a script runs, in a copy.
func (r *Run) CheckScripts(script, reset, configDir string) error {
	if script == "" && reset == "" {
		return nil
	}
	here, _ := os.Getwd() // without it, a relative name is only looked for in the configuration
	now, unfound := shellfile.Find(script+"\n"+reset, configDir, here)
	data, err := r.Read(scriptsFile)
	if err == nil && len(unfound) > 0 {
		return fmt.Errorf("there is no telling which file %s is, nor whether it has changed since run %s: "+
			"run without --resume, and name that file by a plain path to be able to resume", unfound[0], r.ID)
	}
	if err == nil {
		err = r.compareScripts(data, now)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err = json.Marshal(now); err != nil {
		return err
	}
	return r.Write(scriptsFile, data)
}

func (r *Run) compareScripts(data []byte, now []shellfile.File) error {
	var before []shellfile.File
	if err := json.Unmarshal(data, &before); err != nil {
		return fmt.Errorf("run %s is damaged (%w): run without --resume", r.ID, err)
	}
	began := modified(filepath.Join(r.Dir, scriptsFile))
	ended := lastWrite(r.Dir)
	path := editedFile(before, now, func(path string) bool {
		at := modified(path)
		return !at.Before(began) && !at.After(ended)
	})
	if path != "" {
		return fmt.Errorf("%s has changed since run %s, so its verdicts may not hold: run without --resume", path, r.ID)
	}
	return nil
}

// editedFile returns a file that differs, or "". One that is no program, and is new or was last written
// during the run, is taken for the command's own output.
func editedFile(before, now []shellfile.File, writtenInRun func(path string) bool) string {
	for _, was := range before {
		same := func(is shellfile.File) bool { return is.Path == was.Path && is.Sum == was.Sum }
		if !slices.ContainsFunc(now, same) && (was.Program || !writtenInRun(was.Path)) {
			return was.Path
		}
	}
	for _, is := range now {
		if is.Program && !slices.ContainsFunc(before, func(was shellfile.File) bool { return was.Path == is.Path }) {
			return is.Path
		}
	}
	return ""
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// lastWrite returns when the run in dir last saved a log or an answer. Its other files are written anew by Resume.
func lastWrite(dir string) time.Time {
	var times []time.Time
	for _, name := range []string{"logs", reportFile, upgradeFile} {
		times = append(times, modified(filepath.Join(dir, name)))
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
