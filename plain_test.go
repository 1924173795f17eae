package holdpoint_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

// TestSourceIsPlain keeps the habits that no linter knows. A header of an if or a switch may declare
// names, and changes nothing. No case of a switch is left empty to mean "go on". No reader has to
// know whether && or || comes first.
func TestSourceIsPlain(t *testing.T) {
	t.Parallel()
	for _, name := range filesOf(t, ".go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, name, nil, 0)
		must(t, err)
		for node := range ast.Preorder(file) {
			if habit := brokenHabit(node); habit != "" {
				t.Errorf("%s: %s", positions.Position(node.Pos()), habit)
			}
		}
	}
}

func brokenHabit(node ast.Node) string {
	switch node := node.(type) {
	case *ast.IfStmt:
		if hasEffect(node.Init) {
			return "the header of this if changes something"
		}
	case *ast.SwitchStmt:
		if hasEffect(node.Init) {
			return "the header of this switch changes something"
		}
	case *ast.CaseClause:
		if len(node.Body) == 0 {
			return "this case is empty"
		}
	case *ast.BinaryExpr:
		if node.Op == token.LOR && (isAnd(node.X) || isAnd(node.Y)) {
			return "this mixes && and || without a name or brackets"
		}
	}
	return ""
}

func hasEffect(header ast.Stmt) bool {
	assignment, assigns := header.(*ast.AssignStmt)
	declares := assigns && assignment.Tok == token.DEFINE
	return header != nil && !declares
}

func isAnd(operand ast.Expr) bool {
	binary, ok := operand.(*ast.BinaryExpr)
	return ok && binary.Op == token.LAND
}
