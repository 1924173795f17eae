package expr

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// wallClock gives the time in UTC that reads as a given time does in a zone. No author can spell its name.
const wallClock = "@wall_clock"

// zones has each zone that an expression has named. CEL would read a zone's file at each use.
var zones sync.Map

var wallClockFunction = cel.Function(wallClock, cel.Overload(wallClock, []*cel.Type{cel.TimestampType, cel.StringType}, cel.TimestampType,
	cel.BinaryBinding(func(t, name ref.Val) ref.Val {
		zone, _ := zones.Load(name)
		instant := t.(types.Timestamp).UTC()
		_, offset := instant.In(zone.(*time.Location)).Zone()
		return types.Timestamp{Time: instant.Add(time.Duration(offset) * time.Second)}
	})))

// loadZones checks each zone that a tree writes out, and rewrites t.getHours(zone) and its kin to use
// wallClock. The tree must be checked again afterwards.
func loadZones(tree *ast.AST) (err error) {
	factory, nextID := ast.NewExprFactory(), ast.MaxID(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		call := e.AsCall()
		takesZone := call.IsMemberFunction() && strings.HasPrefix(call.FunctionName(), "get") && len(call.Args()) == 1
		if !takesZone {
			return
		}
		name, isWritten := call.Args()[0].AsLiteral().(types.String)
		if isOffset := strings.Contains(string(name), ":"); !isWritten || isOffset {
			return
		}
		zone, unknown := period.Zone(string(name))
		if unknown != nil {
			err = fmt.Errorf("%s: %w", call.FunctionName(), unknown)
			return
		}
		zones.Store(name, zone)
		nextID++
		e.SetKindCase(factory.NewMemberCall(e.ID(), call.FunctionName(), factory.NewCall(nextID, wallClock, call.Target(), call.Args()[0])))
	}))
	return err
}
