// Package expr evaluates CEL expressions over a tool call. It differs from plain CEL in one way:
// a value of an unexpected type is an error, where CEL would quietly answer false.
package expr

import (
	"fmt"
	"math/big"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json"
)

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	Source      string
	LooksBack   bool     // it asks about earlier calls
	AsksAbout   []string // the tool patterns that it passes to Earlier, unchecked
	ReadsRecord bool
	program     cel.Program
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

// Amount evaluates a Number exactly, taking a decimal for its shortest spelling. It fails for one that is negative.
func (e *Expr) Amount(v *Vars) (*big.Rat, error) {
	out, _, err := e.program.Eval(v)
	if err != nil {
		return nil, err
	}
	if describe(out) != "a number" {
		return nil, fmt.Errorf("it gives %s, not a number", describe(out))
	}
	amount, finite := new(big.Rat).SetString(fmt.Sprint(out.Value()))
	if !finite || amount.Sign() < 0 {
		return nil, fmt.Errorf("it gives %v, which is no amount", out.Value())
	}
	return amount, nil
}

// Evaluated evaluates an Object, for another expression to read.
func (e *Expr) Evaluated(v *Vars) (any, error) {
	out, _, err := e.program.Eval(v)
	if err == nil && out.Type() != types.MapType {
		err = fmt.Errorf("the record's values are %s, not an object", describe(out))
	}
	return out, err
}

// Absent reports whether the expression gives null, or reads a field that is not there.
func (e *Expr) Absent(v *Vars) bool {
	out, _, err := e.program.Eval(v)
	missing := err != nil && strings.HasPrefix(err.Error(), "no such key")
	return missing || out == types.NullValue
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

// Fields evaluates an Object, and spells each of its values: text as it is, and the rest as JSON.
// It returns nil if that fails, or gives anything but an object.
func (e *Expr) Fields(v *Vars) map[string]string {
	out, _, err := e.program.Eval(v)
	if err != nil {
		return nil
	}
	object, _ := native(out).(map[string]any)
	if object == nil {
		return nil
	}
	fields := make(map[string]string, len(object))
	for name, value := range object {
		fields[name], err = spell(value)
		if err != nil {
			return nil
		}
	}
	return fields
}

// Spelled evaluates a Shown, and spells its value as Fields does.
func (e *Expr) Spelled(v *Vars) (string, error) {
	value, err := e.Native(v)
	if err != nil {
		return "", err
	}
	return spell(value)
}

func spell(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	spelled, err := json.Marshal(value, json.Deterministic(true))
	return string(spelled), err
}

// Native evaluates an Argument to a value that can be written as JSON.
func (e *Expr) Native(v *Vars) (any, error) {
	out, _, err := e.program.Eval(v)
	if err != nil {
		return nil, err
	}
	return native(out), nil
}

// native converts v without rounding its integers, as CEL's own conversion to JSON would.
func native(v ref.Val) any {
	switch v := v.(type) {
	case traits.Mapper:
		object := map[string]any{}
		for keys := v.Iterator(); keys.HasNext() == types.True; {
			if key, ok := keys.Next().(types.String); ok {
				object[string(key)] = native(v.Get(key))
			}
		}
		return object
	case traits.Lister:
		list := []any{}
		for items := v.Iterator(); items.HasNext() == types.True; {
			list = append(list, native(items.Next()))
		}
		return list
	case types.Null:
		return nil
	case *types.Err:
		return "(" + v.String() + ")"
	}
	return v.Value()
}
