package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// recordsByKey holds what terraform get recorded of each module call.
type recordsByKey map[string]tflang.ModuleRecord

func modulesDir(rootDir string) string { return filepath.Join(rootDir, dataDirName, "modules") }

// writeRecords takes each Dir as a path of the user's or of the tree's.
func (t *tree) writeRecords(rootDir string, records []tflang.ModuleRecord) error {
	for i, r := range records {
		rel, err := filepath.Rel(rootDir, t.place(r.Dir))
		if err != nil {
			return err
		}
		records[i].Dir = filepath.ToSlash(rel)
	}
	text, err := json.Marshal(tflang.Manifest{Modules: records})
	if err != nil {
		return err
	}
	return disk.WritePrivate(filepath.Join(modulesDir(rootDir), tflang.ManifestName), text)
}

// fetchModules has Terraform install the modules that are not local into the
// tree. It returns the whole tree of calls and Terraform's records by key.
func (c *Config) fetchModules(ctx context.Context, t *tree, tools Tools) (*call, recordsByKey, error) {
	missing := c.root.unread()
	if missing == nil {
		return c.root, nil, nil
	}
	if c.opts.Seal != nil {
		tools.GetModules = func(context.Context, string) error { return nil } // it has to bring its modules
	}
	if tools.GetModules == nil {
		return nil, nil, fmt.Errorf("module %q is not local, and there is no way to fetch it", missing.key)
	}
	rootDir := t.place(c.Dir)
	if err := c.reuseModules(ctx, t); err != nil {
		return nil, nil, err
	}
	if err := c.getModules(ctx, rootDir, tools); err != nil {
		return nil, nil, err
	}
	list, err := tflang.ReadManifest(modulesDir(rootDir))
	if err != nil {
		return nil, nil, fmt.Errorf("terraform get left no list of modules: %w", err)
	}
	records := recordsByKey{}
	dirs := map[string]string{}
	for _, r := range list {
		// A source that is an absolute path is installed as a link to the user's directory.
		dir, err := realPath(disk.Resolve(rootDir, r.Dir))
		if err != nil {
			continue
		}
		if original, ok := t.origin[dir]; ok && !disk.Within(modulesDir(rootDir), dir) {
			dir = original
		}
		records[r.Key] = r
		dirs[r.Key] = dir
	}
	root := c.rootCall()
	root.bounds = c.bounds.with(t.top)
	if err := root.expand(maps.Clone(c.modules), dirs); err != nil {
		return nil, nil, err
	}
	if missing := root.unread(); missing != nil {
		return nil, nil, tflang.ErrorAt(missing.args["source"].Range,
			"terraform get did not install module %q; check its source with terraform init", missing.key)
	}
	return root, records, t.tidyFetched(modulesDir(rootDir))
}

// reuseModules copies what the user's init fetched, so that the same versions
// are used and only missing ones are downloaded.
func (c *Config) reuseModules(ctx context.Context, t *tree) error {
	dir, err := realPath(filepath.Join(c.dataDir(), "modules"))
	if err != nil {
		return nil
	}
	records, _ := tflang.ReadManifest(dir) // without a list, all are fetched
	var usable []tflang.ModuleRecord
	for _, r := range records {
		r.Dir, err = realPath(disk.Resolve(c.Dir, r.Dir))
		if err == nil {
			usable = append(usable, r)
		}
	}
	if err := t.add(dir); err != nil {
		return err
	}
	if err := t.flush(ctx); err != nil {
		return err
	}
	return t.writeRecords(t.place(c.Dir), usable)
}

// getModules lends the command line's variables to terraform get as automatic
// files, since a module's source may depend on them.
func (c *Config) getModules(ctx context.Context, rootDir string, tools Tools) (err error) {
	for _, file := range c.varFiles {
		path := filepath.Join(rootDir, "~"+file.name+".auto.tfvars")
		if filepath.Ext(file.name) == ".json" {
			path += ".json"
		}
		if err := disk.WritePrivate(path, file.text); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.Remove(path)) }()
	}
	return tools.GetModules(ctx, rootDir)
}

// tidyFetched drops Git history from fetched modules and points their links into the tree.
func (t *tree) tidyFetched(dir string) error {
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.Name() == gitDirName && d.IsDir():
			if err := disk.RemoveAll(path); err != nil {
				return err
			}
			return filepath.SkipDir
		case !isLink(d.Type()):
			return nil
		}
		target, err := realPath(path)
		if err != nil || !disk.Within(t.top, target) && t.excluded(target) {
			return os.Remove(path)
		}
		t.links[path] = target
		return t.add(target)
	})
}
