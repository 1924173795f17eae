package expr

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json"
)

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
		text, ok := value.(string)
		if !ok {
			spelled, err := json.Marshal(value, json.Deterministic(true))
			if err != nil {
				return nil
			}
			text = string(spelled)
		}
		fields[name] = text
	}
	return fields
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
