package expr

import (
	"fmt"
	"math"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// The strict functions. No author can spell these names; makeStrict puts them in.
const (
	strictEqual   = "@strict_equal"
	strictUnequal = "@strict_unequal"
	strictIn      = "@strict_in"
	strictList    = "@strict_list"
)

var strictOperators = map[string]string{
	operators.Equals:    strictEqual,
	operators.NotEquals: strictUnequal,
	operators.In:        strictIn,
}

func strictFunctions() []cel.EnvOption {
	binary := func(name string, f func(a, b ref.Val) ref.Val) cel.EnvOption {
		return cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType, cel.DynType}, cel.BoolType, cel.BinaryBinding(f)))
	}
	return []cel.EnvOption{
		binary(strictEqual, equal),
		binary(strictUnequal, unequal),
		binary(strictIn, in),
		cel.Function(strictList, cel.Overload(strictList, []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(onlyList))),
	}
}

// makeStrict rewrites a checked tree to use the strict functions. It must be checked again afterwards.
func makeStrict(tree *ast.AST) (err error) {
	factory, nextID := ast.NewExprFactory(), ast.MaxID(tree)
	// CEL lets "in", exists and all take an object for a list, and then looks only at its keys.
	requireList := func(e ast.Expr) {
		if tree.GetType(e.ID()).Kind() != types.MapKind {
			nextID++
			inner := factory.NewUnspecifiedExpr(nextID)
			inner.SetKindCase(e)
			e.SetKindCase(factory.NewCall(e.ID(), strictList, inner))
		}
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.LiteralKind:
			if d, ok := e.AsLiteral().(types.Double); ok && math.Abs(float64(d)) >= maxExact {
				err = fmt.Errorf("%v is too large to compare exactly; write it as an integer", d)
			}
		case ast.ComprehensionKind:
			requireList(e.AsComprehension().IterRange())
		case ast.CallKind:
			strict, args := strictOperators[e.AsCall().FunctionName()], e.AsCall().Args()
			// Comparing with a written null is a question about the type, so any type may answer.
			if strict == "" || isNull(args[0]) || isNull(args[1]) {
				return
			}
			if strict == strictIn {
				requireList(args[1])
			}
			e.SetKindCase(factory.NewCall(e.ID(), strict, args...))
		}
	}))
	return err
}

func isNull(e ast.Expr) bool { return e.Kind() == ast.LiteralKind && e.AsLiteral() == types.NullValue }

func onlyList(v ref.Val) ref.Val {
	if v.Type() != types.ListType {
		return types.NewErr("found %s where a list is needed", describe(v))
	}
	return v
}

// equal is ==, but an error wherever the two sides differ in type, at any depth.
func equal(a, b ref.Val) ref.Val {
	switch {
	case types.IsError(a):
		return a
	case types.IsError(b):
		return b
	case describe(a) != describe(b):
		return types.NewErr("cannot compare %s with %s", describe(a), describe(b))
	}
	switch a := a.(type) {
	case *types.Optional:
		if b := b.(*types.Optional); a.HasValue() && b.HasValue() {
			return equal(a.GetValue(), b.GetValue())
		}
	case traits.Lister:
		b := b.(traits.Lister)
		for i := range min(a.Size().(types.Int), b.Size().(types.Int)) {
			if same := equal(a.Get(i), b.Get(i)); same != types.True {
				return same
			}
		}
		return a.Size().Equal(b.Size())
	case traits.Mapper:
		return equalObjects(a, b.(traits.Mapper))
	}
	return types.Equal(a, b)
}

func equalObjects(a, b traits.Mapper) ref.Val {
	// Every key is visited, and the error that sorts first is kept, so that map order cannot change the answer.
	all := a.Size().Equal(b.Size())
	var failure *types.Err
	for keys := a.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		var same ref.Val = types.False
		if other, ok := b.Find(key); ok {
			same = equal(a.Get(key), other)
		}
		if err, ok := same.(*types.Err); ok && (failure == nil || err.Error() < failure.Error()) {
			failure = err
		} else if same == types.False {
			all = same
		}
	}
	if failure != nil {
		return failure
	}
	return all
}

func unequal(a, b ref.Val) ref.Val {
	same := equal(a, b)
	if same, ok := same.(types.Bool); ok {
		return !same
	}
	return same
}

// in is true if an element or key equals v, and false only if each could be compared with it.
func in(v, collection ref.Val) ref.Val {
	iterable, ok := collection.(traits.Iterable)
	if !ok {
		return types.NewErr("cannot look inside %s", describe(collection))
	}
	var answer ref.Val = types.False
	for items := iterable.Iterator(); items.HasNext() == types.True; {
		same := equal(v, items.Next())
		if same == types.True {
			return same
		}
		if answer == types.False {
			answer = same // the first error stays
		}
	}
	return answer
}

// costs prices the calls that CEL would count as one step whatever their arguments:
// the strict comparisons, and those whose overload is chosen at run time.
type costs struct{}

func (costs) CallCost(function, overload string, args []ref.Val, _ ref.Val) *uint64 {
	deep := function == strictEqual || function == strictUnequal || function == strictIn
	if !deep && overload != "" {
		return nil
	}
	cost := uint64(1)
	for _, arg := range args {
		if _, text := arg.(types.String); deep || text {
			cost += weight(arg)
		}
	}
	return &cost
}

// weight is roughly the work of reading all of v.
func weight(v ref.Val) (sum uint64) {
	switch v := v.(type) {
	case types.String:
		return uint64(len(v)) / 100
	case traits.Lister:
		for i := range v.Size().(types.Int) {
			sum += 1 + weight(v.Get(i))
		}
	case traits.Mapper:
		for keys := v.Iterator(); keys.HasNext() == types.True; {
			sum += 1 + weight(v.Get(keys.Next()))
		}
	}
	return sum
}
