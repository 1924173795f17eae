package expr

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// Earlier answers the functions of the variable earlier. A pattern is always one of Expr.AsksAbout.
type Earlier interface {
	Count(pattern string) int
	Succeeded(pattern string) bool
	SameDenied() bool
}

// earlierOverload starts the name of each function's one overload.
const earlierOverload = "earlier."

var (
	earlierType = cel.OpaqueType("expr.Earlier")
	errEarlier  = errors.New(`earlier is asked in three ways: earlier.count("tool"), earlier.succeeded("tool") and earlier.same_denied()`)
)

func earlierFunctions() []cel.EnvOption {
	function := func(name string, args []*cel.Type, result *cel.Type, binding cel.OverloadOpt) cel.EnvOption {
		return cel.Function(name, cel.MemberOverload(earlierOverload+name, args, result, binding))
	}
	aboutTools := []*cel.Type{earlierType, cel.StringType}
	return []cel.EnvOption{
		cel.Variable("earlier", earlierType),
		function("count", aboutTools, cel.IntType, cel.BinaryBinding(func(e, pattern ref.Val) ref.Val {
			return types.Int(e.(earlierValue).Count(string(pattern.(types.String))))
		})),
		function("succeeded", aboutTools, cel.BoolType, cel.BinaryBinding(func(e, pattern ref.Val) ref.Val {
			return types.Bool(e.(earlierValue).Succeeded(string(pattern.(types.String))))
		})),
		function("same_denied", aboutTools[:1], cel.BoolType, cel.UnaryBinding(func(e ref.Val) ref.Val {
			return types.Bool(e.(earlierValue).SameDenied())
		})),
	}
}

// findLookingBack fills in LooksBack and AsksAbout from a checked tree.
func (e *Expr) findLookingBack(tree *ast.AST) (err error) {
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		overloads := tree.GetOverloadIDs(node.ID())
		if len(overloads) == 0 || !strings.HasPrefix(overloads[0], earlierOverload) {
			return
		}
		e.LooksBack = true
		for _, arg := range node.AsCall().Args() {
			// A computed pattern could not be checked, and one that matches nothing fails in silence.
			pattern, ok := arg.AsLiteral().(types.String)
			if !ok {
				err = fmt.Errorf(`%s takes a tool written out in quotes, such as "mcp:qms/get_*"`, overloads[0])
			}
			e.AsksAbout = append(e.AsksAbout, string(pattern))
		}
	}))
	return err
}

// earlierValue is an Earlier as a CEL value, which can be asked but not converted or compared.
type earlierValue struct{ Earlier }

func (earlierValue) ConvertToNative(reflect.Type) (any, error) { return nil, errEarlier }
func (earlierValue) ConvertToType(ref.Type) ref.Val            { return types.WrapErr(errEarlier) }
func (earlierValue) Equal(ref.Val) ref.Val                     { return types.WrapErr(errEarlier) }
func (earlierValue) Type() ref.Type                            { return earlierType }
func (v earlierValue) Value() any                              { return v.Earlier }
