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
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// Scope says which variables an expression can read.
type Scope int

// The scopes.
const (
	OfCall    Scope = iota // the call
	AfterCall              // the call and its result
	OfLookup               // a lookup's answer, and nothing of the call
	OfID                   // the id of the record that a lookup asks for
	OfInput                // only what the agent chose: the tool and its input
)

var environments = [...]func() (*cel.Env, error){
	OfCall: callEnvironment,
	AfterCall: sync.OnceValues(func() (*cel.Env, error) {
		env, err := callEnvironment()
		if err != nil {
			return nil, err
		}
		return env.Extend(cel.Variable("result", cel.DynType))
	}),
	// The agent must have no say in what counts as fetched.
	OfLookup: sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(slices.Concat(strictFunctions(), dialect, []cel.EnvOption{cel.Variable("answer", cel.DynType)})...)
	}),
	OfID: sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(slices.Concat(strictFunctions(), dialect, []cel.EnvOption{cel.Variable("id", cel.StringType)})...)
	}),
	OfInput: sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(append(slices.Concat(strictFunctions(), dialect),
			cel.Types(cel.NativeTypeFor[Tool](types.ParseStructTags(true))),
			cel.Variable("input", cel.MapType(cel.StringType, cel.DynType)),
			cel.Variable("tool", cel.ObjectType("expr.Tool")),
		)...)
	}),
}

// Value compiles an expression for Expr.Text.
func (s Scope) Value(source string) (*Expr, error) {
	return asValue(s.compile(source, "text or a number", types.StringKind, types.IntKind, types.UintKind, types.DoubleKind))
}

// Number compiles an expression for Expr.Amount.
func (s Scope) Number(source string) (*Expr, error) {
	return asValue(s.compile(source, "a number", types.IntKind, types.UintKind, types.DoubleKind))
}

// Object compiles an expression for Expr.Fields.
func (s Scope) Object(source string) (*Expr, error) {
	return asValue(s.compile(source, "an object", types.MapKind))
}

// Argument compiles an expression for Expr.Native.
func (s Scope) Argument(source string) (*Expr, error) {
	return s.compile(source, "a JSON value",
		types.StringKind, types.IntKind, types.DoubleKind, types.BoolKind, types.ListKind, types.MapKind)
}

// Shown compiles an expression for Expr.Spelled.
func (s Scope) Shown(source string) (*Expr, error) {
	return s.compile(source, "text, a number, true or false, or a list",
		types.StringKind, types.IntKind, types.UintKind, types.DoubleKind, types.BoolKind, types.ListKind)
}

// asValue passes on the result of compile, but refuses an expression that reads what only a condition can.
func asValue(e *Expr, err error) (*Expr, error) {
	if err == nil && e.LooksBack {
		return nil, errors.New("only a condition can ask about earlier calls")
	}
	if err == nil && e.ReadsRecord {
		return nil, errors.New("only a condition can read record")
	}
	return e, err
}

// Condition compiles an expression for Expr.Bool.
func Condition(source string) (*Expr, error) {
	return OfCall.compile(source, "true or false", types.BoolKind)
}

// compile checks source, whose result must be of one of the kinds. wanted names those kinds for a message.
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
	e := &Expr{Source: source, ReadsRecord: reads(ast.NavigateAST(tree.NativeRep()), "record")}
	if err := e.findLookingBack(tree.NativeRep()); err != nil {
		return nil, err
	}
	if err := loadZones(tree.NativeRep()); err != nil {
		return nil, err
	}
	if err := makeStrict(tree.NativeRep()); err != nil {
		return nil, err
	}
	tree, issues = env.Check(tree)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	e.program, err = env.Program(tree, cel.EvalOptions(cel.OptOptimize), cel.CostTracking(costs{}), cel.CostLimit(costLimit))
	if err != nil {
		return nil, err
	}
	return e, nil
}

// reads reports whether an expression reads a variable, and not only a loop's own of the same name.
func reads(e ast.NavigableExpr, variable string) bool {
	loop, children := e.AsComprehension(), e.Children()
	if e.Kind() == ast.ComprehensionKind && (loop.IterVar() == variable || loop.AccuVar() == variable) {
		children = children[:2] // its range and its first value, which are outside it
	}
	isIt := e.Kind() == ast.IdentKind && e.AsIdent() == variable
	return isIt || slices.ContainsFunc(children, func(child ast.NavigableExpr) bool { return reads(child, variable) })
}

var (
	unknownName = regexp.MustCompile(`^(undeclared reference to|undefined field) '(\w+)'`)
	variables   = []string{"input", "tool", "session", "agent", "evaluation", "earlier", "now", "record"}
	structs     = map[string]reflect.Type{
		"tool": reflect.TypeFor[Tool](), "session": reflect.TypeFor[Session](), "agent": reflect.TypeFor[Agent](),
	}
)

// explain adds the names that exist to the compiler's message about one that does not.
func (s Scope) explain(source, message string) error {
	if strings.Contains(message, earlierType.TypeName()) {
		return errEarlier
	}
	if message == "invalid timestamp argument" {
		return errors.New(`write a timestamp with its time and offset, as in timestamp("2027-07-01T00:00:00Z")`)
	}
	m := unknownName.FindStringSubmatch(message)
	if m == nil {
		return errors.New(message)
	}
	name := m[2]
	isFunction := strings.Contains(source, name+"(")
	switch {
	case s == OfLookup && !isFunction:
		return fmt.Errorf("unknown name %q (a lookup's expressions read only answer)", name)
	case s == OfID && !isFunction:
		return fmt.Errorf(`unknown name %q (an argument reads only id; write text as '"%[1]s"')`, name)
	case s == OfInput && !isFunction && m[1] != "undefined field":
		return fmt.Errorf("unknown name %q (a headline reads only input and tool)", name)
	case name == "result":
		return errors.New("only a record's new_version and audit_id can read result")
	case strings.Contains(source, "earlier."+name):
		return errEarlier
	case isFunction:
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

// dialect is what every scope has beyond plain CEL.
var dialect = []cel.EnvOption{
	cel.OptionalTypes(),
	ext.Strings(),
	wallClockFunction,
	cel.CrossTypeNumericComparisons(true),
	cel.EnableErrorOnBadPresenceTest(true),
	cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
}

var callEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	tags := types.ParseStructTags(true)
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(append(slices.Concat(strictFunctions(), earlierFunctions(), dialect),
		cel.Types(cel.NativeTypeFor[Tool](tags), cel.NativeTypeFor[Session](tags), cel.NativeTypeFor[Agent](tags)),
		cel.Variable("input", object),
		cel.Variable("evaluation", object),
		cel.Variable("record", object),
		cel.Variable("now", cel.TimestampType),
		cel.Variable("tool", cel.ObjectType("expr.Tool")),
		cel.Variable("session", cel.ObjectType("expr.Session")),
		cel.Variable("agent", cel.ObjectType("expr.Agent")),
	)...)
})

// costLimit bounds one evaluation, in CEL's units of roughly one operation.
const costLimit = 1_000_000
