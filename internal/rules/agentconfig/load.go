package agentconfig

import (
	"cmp"
	"errors"
	"fmt"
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

	agents   map[string]*Agent // by absolute path, or by id and version; nil for one that is being read
	included map[string]bool   // the files that agents take tools or servers from, by absolute path
}

// Load reads a file, or the agent or session that an id names. A member of the roster that cannot
// be read is no error: its Err says why.
func (l *Loader) Load(ref string) (*Agent, error) { return l.loadMasked(Member{Ref: ref}) }

func (l *Loader) loadMasked(m Member) (*Agent, error) {
	a, err := l.load(m)
	if err != nil {
		return nil, maskedError{err}
	}
	return a, nil
}

// fileKey is the same for every path to a file.
func fileKey(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path, _ = filepath.Abs(target) // it fails only where the file cannot be opened either
	}
	return path
}

func (l *Loader) load(m Member) (*Agent, error) {
	key := m.String()
	if !IsID(m.Ref) {
		key = fileKey(m.Ref)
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
	a.PromptErr = cmp.Or(d.promptErr, a.PromptErr)
	for _, path := range d.included {
		put(&l.included, fileKey(path), true)
	}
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
	if len(d.System) == 0 {
		out.PromptErr = a.PromptErr
	}
	out.Session, out.Roster = session, slices.Clone(a.Roster)
	return out, nil
}

// loadRoster reads the members that a's roster only names.
func (l *Loader) loadRoster(a *Agent) {
	var roster []Member
	for _, m := range l.members(a) {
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

// members returns a's roster with each member read, and each pattern replaced by the agents that it matches.
func (l *Loader) members(a *Agent) (members []Member) {
	for _, m := range a.Roster {
		platformNamesFile := IsID(a.Source) && !IsID(m.Ref) // only a file may have a local file read
		switch {
		case !errors.Is(m.Err, errOnlyNamed), platformNamesFile:
			members = append(members, m)
		case isPattern(m.Ref):
			members = append(members, l.matchingMembers(a.Source, m.Ref)...)
		default:
			m.Agent, m.Err = l.loadMasked(Member{Ref: resolveRef(a.Source, m.Ref), Version: m.Version})
			members = append(members, m)
		}
	}
	return members
}

func (l *Loader) matchingMembers(source, pattern string) (members []Member) {
	for _, path := range matches(source, pattern) {
		if reasonToSkip(path) != "" {
			continue
		}
		a, err := l.Load(path)
		if !errors.Is(err, ErrNotAgent) {
			members = append(members, Member{Ref: path, Agent: a, Err: err})
		}
	}
	if len(members) == 0 {
		return []Member{{Ref: pattern, Err: errors.New("no agent's file matches it")}}
	}
	return members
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
