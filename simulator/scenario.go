package simulator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// A Scenario is a set of agents and the sessions to start for them.
type Scenario struct {
	Agents []ScenarioAgent `json:"agents"`

	// Scripts holds the arguments of [Simulator.ScriptAgents], for agents that a client will create.
	Scripts map[string][]Step `json:"scripts"`
}

// A ScenarioAgent holds the arguments of [Simulator.AddAgent] and [Agent.Start].
// A roster can name only agents that come earlier in the scenario.
type ScenarioAgent struct {
	Definition string           `json:"definition"`
	Script     []Step           `json:"script"`
	Sessions   []SessionOptions `json:"sessions"`
}

// LoadScenario is [ParseScenario] on a file.
func LoadScenario(path string) (Scenario, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Scenario{}, err
	}
	scenario, err := ParseScenario(text)
	if err != nil {
		return Scenario{}, fmt.Errorf("%s: %w", path, err)
	}
	return scenario, nil
}

// ParseScenario reads JSON or YAML and refuses unknown keys. A field that holds
// JSON may be written in place or as a string. In YAML only a string keeps its
// exact bytes.
func ParseScenario(text []byte) (scenario Scenario, err error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !jsontext.Value(text).IsValid(lenient) {
		if err := yamltree.CheckSlips(text); err != nil {
			return Scenario{}, fmt.Errorf("line %w", err)
		}
		text, err = yaml.YAMLToJSON(text)
		if err != nil {
			return Scenario{}, errors.New(yaml.FormatError(err, false, false))
		}
	}
	forms := json.JoinUnmarshalers(json.UnmarshalFunc(readText), json.UnmarshalFunc(readDuration))
	err = json.Unmarshal(text, &scenario, lenient, json.RejectUnknownMembers(true), json.WithUnmarshalers(forms))
	if err != nil {
		return Scenario{}, inPlainWords(err)
	}
	if len(scenario.Agents) == 0 && len(scenario.Scripts) == 0 {
		return Scenario{}, errors.New("a scenario needs agents or scripts")
	}
	return scenario, nil
}

// inPlainWords says where a scenario is wrong, and how, without the names of Go's types.
func inPlainWords(err error) error {
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok || wrong.GoType == nil {
		return err
	}
	place := cmp.Or(strings.TrimPrefix(string(wrong.JSONPointer), "/"), "the scenario")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		known := strings.Join(keysOf(wrong.GoType), ", ")
		return fmt.Errorf("%s: the key %q is not one of %s", place, wrong.JSONPointer.LastToken(), known)
	case wrong.Err != nil:
		return fmt.Errorf("%s: %w", place, wrong.Err)
	}
	shapes := map[reflect.Kind]string{
		reflect.Slice: "a list", reflect.Int: "a whole number", reflect.Bool: "true or false", reflect.String: "text",
	}
	return fmt.Errorf("%s: must be %s", place, cmp.Or(shapes[wrong.GoType.Kind()], "an object"))
}

func keysOf(t reflect.Type) (keys []string) {
	for field := range t.Fields() {
		keys = append(keys, field.Tag.Get("json"))
	}
	return keys
}

func readText(value []byte, text *string) error {
	if value[0] == '"' {
		return json.Unmarshal(value, text)
	}
	*text = string(value)
	return nil
}

func readDuration(value []byte, d *time.Duration) (err error) {
	*d, err = time.ParseDuration(string(bytes.Trim(value, `"`)))
	return err
}

// Play adds a scenario's scripts and agents, and starts their sessions, in order. What came
// before an error stays.
func (sim *Simulator) Play(scenario Scenario) ([]*Session, error) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	for _, name := range slices.Sorted(maps.Keys(scenario.Scripts)) {
		if err := validateScript(scenario.Scripts[name]); err != nil {
			return nil, fmt.Errorf("script %q: %w", name, err)
		}
	}
	maps.Copy(sim.scripts, scenario.Scripts)
	var sessions []*Session
	for i, given := range scenario.Agents {
		agent, err := sim.addAgent(given.Definition, given.Script)
		if err != nil {
			return nil, fmt.Errorf("agent %d: %w", i+1, err)
		}
		for j, opts := range given.Sessions {
			s, err := agent.start(opts)
			if err != nil {
				return nil, fmt.Errorf("agent %d: session %d: %w", i+1, j+1, err)
			}
			sessions = append(sessions, s)
		}
	}
	return sessions, nil
}
