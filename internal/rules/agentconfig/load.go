package agentconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

const overrides = "agent_with_overrides"

// Loader reads agents with their rosters. It reads each agent once, and gives the same *Agent
// wherever it is named, so rosters can form cycles. Its errors hold no credentials.
type Loader struct {
	// Fetch returns the platform's JSON for an agent or a session. If it is nil, only files are read.
	Fetch func(id string, version int) ([]byte, error)

	agents map[string]*Agent // by absolute path, or by id and version; nil for one that is being read
}

// Load reads a file, or the agent or session that an id names. A member of the roster that cannot
// be read is no error: its Err says why.
func (l *Loader) Load(ref string) (*Agent, error) {
	a, err := l.load(Member{Ref: ref})
	if err != nil {
		return nil, maskedError{err}
	}
	return a, nil
}

// Folder reads the agents in dir and below it, and says why it skipped each other file. It leaves
// out hidden folders and node_modules. The error joins the faults of all broken agent files.
func (l *Loader) Folder(dir string) (agents []*Agent, skipped []string, err error) {
	var faults []error
	top := dir + string(filepath.Separator) // the separator makes the walk enter a folder that is named through a link
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			leftOut := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
			if leftOut && path != top {
				skipped = append(skipped, path+": folders of this name are not searched")
				return fs.SkipDir
			}
			return nil
		}
		if reason := reasonToSkip(path); reason != "" {
			skipped = append(skipped, path+": "+reason)
			return nil
		}
		a, err := l.Load(path)
		switch {
		case errors.Is(err, ErrNotAgent):
			skipped = append(skipped, err.Error())
		case err != nil:
			faults = append(faults, err)
		default:
			agents = append(agents, a)
		}
		return nil
	})
	return agents, skipped, errors.Join(append(faults, err)...)
}

// reasonToSkip says why a file in a folder is not read at all. It is empty if the file is to be read.
func reasonToSkip(path string) string {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "not a plain file"
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml", ".json", ".md", ".markdown":
		return ""
	}
	return "not YAML, JSON or Markdown"
}

func (l *Loader) load(m Member) (*Agent, error) {
	key := m.String()
	if !IsID(m.Ref) {
		if target, err := filepath.EvalSymlinks(m.Ref); err == nil {
			key, _ = filepath.Abs(target) // it fails only where the file cannot be opened either
		}
	}
	if a, ok := l.agents[key]; ok {
		if a == nil {
			return nil, fmt.Errorf("%s overrides an agent that needs it to be read first", m)
		}
		return a, nil
	}
	d, err := l.read(m)
	if err != nil {
		return nil, err
	}
	put(&l.agents, key, nil)
	a, err := l.parse(m.Ref, d.json)
	if err != nil {
		delete(l.agents, key)
		// The cause is kept as text: that this file's base is not an agent says nothing of this file.
		return nil, fmt.Errorf("%s: %s", m, err.Error())
	}
	a.Source, a.Notes, a.fromJSON = m.Ref, d.notes, d.fromJSON
	if m.Ref == a.ID {
		// An id alone and the id with the latest version's number must give the same *Agent.
		versioned := Member{Ref: a.ID, Version: a.Version}.String()
		if same := l.agents[versioned]; same != nil {
			l.agents[key] = same
			return same, nil
		}
		l.agents[versioned] = a
	}
	l.agents[key] = a
	l.loadRoster(a)
	return a, nil
}

func (l *Loader) read(m Member) (d document, err error) {
	switch {
	case !IsID(m.Ref):
		return readFile(m.Ref)
	case l.Fetch == nil:
		return d, fmt.Errorf("%s is on the platform, which was not asked", m)
	}
	d.json, err = l.Fetch(m.Ref, m.Version)
	if err != nil {
		return d, fmt.Errorf("read %s: %w", m, err)
	}
	return d, nil
}

// parse reads an agent, a session, or the request that starts a session with overrides.
func (l *Loader) parse(source string, raw []byte) (*Agent, error) {
	inner := decodeAs[object](raw)["agent"]
	if inner.Kind() != '{' {
		return Parse(raw)
	}
	session := new(Session)
	if err := json.Unmarshal(raw, session, allowInvalidUTF8); err != nil {
		return nil, err
	}
	if given := decodeAs[definition](inner); textOf(given.Type) == overrides {
		base, err := l.load(Member{Ref: resolveRef(source, textOf(given.ID)), Version: decodeAs[int](given.Version)})
		if err != nil {
			return nil, err
		}
		return base.override(given, session)
	}
	a, err := Parse(inner)
	if err != nil {
		return nil, err
	}
	a.Session = session
	return a, nil
}

// override returns a copy of a in which each field that d gives replaces a's own, whole.
func (a *Agent) override(d definition, session *Session) (*Agent, error) {
	or := func(given, base jsontext.Value) jsontext.Value {
		if len(given) > 0 {
			return given
		}
		return base
	}
	merged := a.raw
	merged.Model = or(d.Model, merged.Model)
	merged.System = or(d.System, merged.System)
	merged.Tools = or(d.Tools, merged.Tools)
	merged.Servers = or(d.Servers, merged.Servers)
	merged.Skills = or(d.Skills, merged.Skills)
	out, err := merged.agent()
	if err != nil {
		return nil, err
	}
	out.readRoster()
	out.Session, out.Roster = session, slices.Clone(a.Roster)
	return out, nil
}

// loadRoster reads the members that a's roster only names.
func (l *Loader) loadRoster(a *Agent) {
	var roster []Member
	for _, m := range a.Roster {
		platformNamesFile := IsID(a.Source) && !IsID(m.Ref) // only a file may have a local file read
		if errors.Is(m.Err, errOnlyNamed) && !platformNamesFile {
			m.Agent, m.Err = l.load(Member{Ref: resolveRef(a.Source, m.Ref), Version: m.Version})
			if m.Err != nil {
				m.Err = maskedError{m.Err}
			}
		}
		sameAgent := func(other Member) bool { return other.Agent == m.Agent }
		switch {
		case m.Agent == a:
			a.settings["self"] = enabled
		case m.Agent == nil || !slices.ContainsFunc(roster, sameAgent):
			roster = append(roster, m)
		}
	}
	a.Roster = roster
}

// resolveRef resolves a reference that the file at source makes.
func resolveRef(source, ref string) string {
	if IsID(ref) || filepath.IsAbs(ref) || strings.Contains(ref, "://") {
		return ref
	}
	return filepath.Join(filepath.Dir(source), strings.ReplaceAll(ref, `\`, "/"))
}

// maskedError is an error that says nothing secret.
type maskedError struct{ error }

func (e maskedError) Error() string { return secret.MaskServers(e.error.Error()) }
func (e maskedError) Unwrap() error { return e.error }
