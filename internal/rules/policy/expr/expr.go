// Package expr evaluates CEL expressions over a tool call. It differs from plain CEL in one way:
// a value of an unexpected type is an error, where CEL would quietly answer false.
package expr

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// costLimit bounds one evaluation, in CEL's units of roughly one operation.
const costLimit = 1_000_000

// Tool is the variable tool.
type Tool struct {
	Kind   string `cel:"kind"`
	Server string `cel:"server"`
	Name   string `cel:"name"`
}

// Session is the variable session.
type Session struct {
	ID          string            `cel:"id"`
	Title       string            `cel:"title"`
	Workflows   []string          `cel:"workflows"`
	Environment string            `cel:"environment"`
	Metadata    map[string]string `cel:"metadata"`
}

// Agent is the variable agent.
type Agent struct {
	ID      string `cel:"id"`
	Name    string `cel:"name"`
	Model   string `cel:"model"`
	Version int    `cel:"version"`
}

// Vars is what expressions see of one call. It is not safe for concurrent use.
type Vars struct {
	Input      map[string]any // from Decode
	InputErr   error          // from Decode; fails every expression that needs the input
	Evaluation []byte         // raw JSON; empty or null reads as an object with no keys
	Tool       Tool
	Session    Session
	Agent      Agent   // the zero Agent fails every expression that reads it
	Earlier    Earlier // nil fails every expression that looks back
	Result     []byte  // a tool's result, for expressions in the scope AfterCall
	Answer     []byte  // a lookup's answer, for those in the scope OfLookup
}

// ResolveName implements cel.Activation.
func (v *Vars) ResolveName(name string) (any, bool) {
	switch name {
	case "input":
		return orError(name, v.Input, v.InputErr), true
	case "evaluation":
		if len(v.Evaluation) == 0 || string(v.Evaluation) == "null" {
			return map[string]any{}, true
		}
		object, err := Decode(v.Evaluation)
		return orError(name, object, err), true
	case "result":
		return document(name, v.Result), true
	case "answer":
		return document(name, v.Answer), true
	case "tool":
		return &v.Tool, true
	case "session":
		return &v.Session, true
	case "agent":
		if v.Agent == (Agent{}) {
			return types.NewErr("the agent is not known"), true
		}
		return &v.Agent, true
	case "earlier":
		if v.Earlier == nil {
			return types.NewErr("the session's earlier calls are not known"), true
		}
		return earlierValue{v.Earlier}, true
	}
	return nil, false
}

// Parent implements cel.Activation.
func (*Vars) Parent() cel.Activation { return nil }

func orError(name string, object map[string]any, err error) any {
	if err != nil {
		return types.NewErr("the %s %v", name, err)
	}
	return object
}

// dialect is what every scope has beyond plain CEL.
var dialect = []cel.EnvOption{
	cel.OptionalTypes(),
	ext.Strings(),
	cel.CrossTypeNumericComparisons(true),
	cel.EnableErrorOnBadPresenceTest(true),
	cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	tags := types.ParseStructTags(true)
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(append(slices.Concat(strictFunctions(), earlierFunctions(), dialect),
		cel.Types(cel.NativeTypeFor[Tool](tags), cel.NativeTypeFor[Session](tags), cel.NativeTypeFor[Agent](tags)),
		cel.Variable("input", object),
		cel.Variable("evaluation", object),
		cel.Variable("tool", cel.ObjectType("expr.Tool")),
		cel.Variable("session", cel.ObjectType("expr.Session")),
		cel.Variable("agent", cel.ObjectType("expr.Agent")),
	)...)
})

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	Source    string
	LooksBack bool     // it asks about earlier calls
	AsksAbout []string // the tool patterns that it passes to Earlier, unchecked
	program   cel.Program
}

// Condition compiles an expression for Expr.Bool.
func Condition(source string) (*Expr, error) {
	return OfCall.compile(source, "true or false", types.BoolKind)
}

func (s Scope) compile(source, wanted string, kinds ...types.Kind) (*Expr, error) {
	env, err := environments[s]()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, s.explain(source, issues.Errors()[0].Message)
	}
	if kind := tree.OutputType().Kind(); kind != types.DynKind && !slices.Contains(kinds, kind) {
		return nil, fmt.Errorf("it must give %s, but its type is %s", wanted, tree.OutputType())
	}
	e := &Expr{Source: source}
	if err := e.noteQuestions(tree.NativeRep()); err != nil {
		return nil, err
	}
	if err := makeStrict(tree.NativeRep()); err != nil {
		return nil, err
	}
	if tree, issues = env.Check(tree); issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	e.program, err = env.Program(tree, cel.EvalOptions(cel.OptOptimize), cel.CostTracking(costs{}), cel.CostLimit(costLimit))
	if err != nil {
		return nil, err
	}
	return e, nil
}

var (
	unknownName = regexp.MustCompile(`^(undeclared reference to|undefined field) '(\w+)'`)
	variables   = []string{"input", "tool", "session", "agent", "evaluation", "earlier"}
	structs     = map[string]reflect.Type{
		"tool": reflect.TypeFor[Tool](), "session": reflect.TypeFor[Session](), "agent": reflect.TypeFor[Agent](),
	}
)

// explain adds the names that exist to the compiler's message about one that does not.
func (s Scope) explain(source, message string) error {
	if strings.Contains(message, earlierType.TypeName()) {
		return errEarlier
	}
	m := unknownName.FindStringSubmatch(message)
	if m == nil {
		return errors.New(message)
	}
	name := m[2]
	switch {
	case s == OfLookup && !strings.Contains(source, name+"("):
		return fmt.Errorf("unknown name %q (a lookup's expressions read only answer)", name)
	case name == "result":
		return errors.New("only a record's new_version and audit_id can read result")
	}
	if strings.Contains(source, "earlier."+name) {
		return errEarlier
	}
	if strings.Contains(source, name+"(") {
		return fmt.Errorf("unknown function %q", name)
	}
	for _, variable := range variables {
		if t := structs[variable]; t != nil && strings.Contains(source, variable+"."+name) {
			var fields []string
			for field := range t.Fields() {
				fields = append(fields, field.Tag.Get("cel"))
			}
			return fmt.Errorf("%s has no field %q%s", variable, name, yamltree.Suggest(name, fields))
		}
	}
	return fmt.Errorf("unknown name %q%s", name, yamltree.Suggest(name, variables))
}

// Bool evaluates a Condition. An error means that the condition cannot tell.
func (e *Expr) Bool(v *Vars) (bool, error) {
	out, _, err := e.program.Eval(v)
	if err != nil {
		return false, err
	}
	b, ok := out.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it gives %s, not true or false", describe(out))
	}
	return bool(b), nil
}

// Text evaluates a Value. It returns "" if that fails, or gives anything but text or a number.
func (e *Expr) Text(v *Vars) string {
	out, _, err := e.program.Eval(v)
	if err != nil {
		return ""
	}
	switch out := out.(type) {
	case types.String, types.Int, types.Uint:
		return fmt.Sprint(out.Value())
	case types.Double: // 1.1 and 1.10 are two versions and one number
		if whole := int64(out); types.Double(whole) == out {
			return fmt.Sprint(whole)
		}
	}
	return ""
}

// Absent reports whether the expression gives null, or reads a field that is not there.
func (e *Expr) Absent(v *Vars) bool {
	out, _, err := e.program.Eval(v)
	return out == types.NullValue || err != nil && strings.HasPrefix(err.Error(), "no such key")
}

// describe names v's type. Values can be compared only if it gives them the same name.
func describe(v ref.Val) string {
	switch v.Type() {
	case types.IntType, types.UintType, types.DoubleType:
		return "a number"
	case types.StringType:
		return "text"
	case types.BoolType:
		return "true or false"
	case types.NullType:
		return "null"
	case types.ListType:
		return "a list"
	case types.MapType:
		return "an object"
	}
	return "a " + v.Type().TypeName()
}
