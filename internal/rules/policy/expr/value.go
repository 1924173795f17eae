package expr

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"
)

// Scope says which variables an expression can read.
type Scope int

// The scopes.
const (
	OfCall    Scope = iota // the call
	AfterCall              // the call and result
	OfLookup               // answer, and nothing of the call
)

var environments = [...]func() (*cel.Env, error){
	OfCall: environment,
	AfterCall: sync.OnceValues(func() (*cel.Env, error) {
		env, err := environment()
		if err != nil {
			return nil, err
		}
		return env.Extend(cel.Variable("result", cel.DynType))
	}),
	// The agent must have no say in what counts as fetched.
	OfLookup: sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(slices.Concat(strictFunctions(), dialect, []cel.EnvOption{cel.Variable("answer", cel.DynType)})...)
	}),
}

// Value compiles an expression for Expr.Text.
func (s Scope) Value(source string) (*Expr, error) {
	return plain(s.compile(source, "text or a number", types.StringKind, types.IntKind, types.UintKind, types.DoubleKind))
}

// Object compiles an expression for Expr.Fields.
func (s Scope) Object(source string) (*Expr, error) {
	return plain(s.compile(source, "an object", types.MapKind))
}

func plain(e *Expr, err error) (*Expr, error) {
	if err == nil && e.LooksBack {
		return nil, errors.New("only a condition can ask about earlier calls")
	}
	return e, err
}

// document is raw as a value: parsed if it is a JSON object or array, and otherwise text.
func document(name string, raw []byte) any {
	text := jsontext.Value(raw)
	if kind := text.Kind(); kind != '{' && kind != '[' || !text.IsValid(jsontext.AllowDuplicateNames(true)) {
		return string(raw)
	}
	value, err := decodeValue(jsontext.NewDecoder(bytes.NewBuffer(raw)))
	if err != nil {
		return types.NewErr("the %s has more than one reading: %v", name, err)
	}
	return value
}
