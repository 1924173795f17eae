// Package declared finds a package's constants in its source, so that a test can hold a table against them.
package declared

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Strings returns the values of the string constants in a folder whose names begin with prefix.
func Strings(t *testing.T, dir, prefix string) (values []string) {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(dir, "*.go")) // the pattern is well formed
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 || !strings.HasPrefix(spec.Names[0].Name, prefix) {
				continue
			}
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
				values = append(values, strings.Trim(literal.Value, `"`))
			}
		}
	}
	if len(values) == 0 {
		t.Fatalf("%s declares no constant that begins with %s", dir, prefix)
	}
	return values
}

// InManual fails the test unless a page of the manual shows each name as code.
func InManual(t *testing.T, page string, names []string) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if !strings.Contains(string(text), "`"+name+"`") {
			t.Errorf("%s lacks `%s`", page, name)
		}
	}
}
