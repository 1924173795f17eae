package agentconfig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Found is what a search for agents gave.
type Found struct {
	Agents  []*Agent
	Skipped []string // what is not an agent, each as "path: reason"
	Faults  []error  // one for each thing that may be an agent, and cannot be read
}

// Add records the outcome of a Load.
func (f *Found) Add(a *Agent, err error) {
	if err != nil {
		f.Faults = append(f.Faults, err)
		return
	}
	f.Agents = append(f.Agents, a)
}

// Folder reads the agents in dir and below it. It leaves out hidden folders and node_modules.
func (l *Loader) Folder(dir string) (found Found) {
	type failure struct {
		path string
		err  error
	}
	var failures []failure
	top := dir + string(filepath.Separator) // the separator makes the walk enter a folder that is named through a link
	// The walk goes on past every error, and so returns none.
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			failures = append(failures, failure{path, err})
			return nil
		}
		if entry.IsDir() {
			leftOut := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
			if leftOut && path != top {
				found.Skipped = append(found.Skipped, path+": folders of this name are not searched")
				return fs.SkipDir
			}
			return nil
		}
		if reason := reasonToSkip(path); reason != "" {
			found.Skipped = append(found.Skipped, path+": "+reason)
			return nil
		}
		a, err := l.load(Member{Ref: path})
		if err != nil {
			failures = append(failures, failure{path, maskedError{err}})
			return nil
		}
		found.Agents = append(found.Agents, a)
		return nil
	})

	// Only now is it known which files the agents include.
	for _, f := range failures {
		switch {
		case l.included[fileKey(f.path)]:
			found.Skipped = append(found.Skipped, f.path+": read as a part of an agent")
		case errors.Is(f.err, ErrNotAgent):
			found.Skipped = append(found.Skipped, f.err.Error())
		default:
			found.Faults = append(found.Faults, f.err)
		}
	}
	slices.Sort(found.Skipped)
	return found
}

// reasonToSkip says why a file in a folder is not read at all. It is empty if the file is to be read.
func reasonToSkip(path string) string {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "not a plain file"
	}
	if !isDataFile(path) && !isMarkdownFile(path) {
		return "not YAML, JSON or Markdown"
	}
	return ""
}
