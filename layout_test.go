package holdpoint_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gittest"
)

// areas is the table in docs/maintainers/architecture.md, from the top. A package is in the area of the nearest
// folder that is listed.
var areas = [][]string{
	{"internal/dev"},
	{"cmd", "engine"},
	{"internal/app"},
	{"internal/source"},
	{"internal/control"},
	{"internal/view"},
	{"internal/store"},
	{"evidence/pack"},
	{"internal/ledger"},
	{"internal/rules", "examples", "holdpointtest"},
	{".", "evidence", "grant", "simulator"},
	{"internal/lib"},
}

// depthOf returns a package's row in areas, or -1 if it is in no area.
func depthOf(dir string) int {
	i := slices.IndexFunc(areas, func(row []string) bool { return slices.Contains(row, dir) })
	if i < 0 && strings.Contains(dir, "/") {
		return depthOf(path.Dir(dir))
	}
	return i
}

// filesOf lists the project's own files that end in suffix.
func filesOf(t *testing.T, suffix string) (names []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS("."), ".", func(name string, d fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
		case d.IsDir() && name != "." && (base[0] == '.' || base == "testdata" || base == "node_modules"):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			names = append(names, name)
		}
		return err
	}))
	equal(t, "there are files that end in "+suffix, len(names) > 0, true)
	return names
}

func TestImportsRunDownwards(t *testing.T) {
	t.Parallel()
	for _, name := range filesOf(t, ".go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		from := depthOf(path.Dir(name))
		if from < 0 {
			t.Errorf("%s is in no area", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		must(t, err)
		for _, spec := range file.Imports {
			dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if to := path.Join(".", dir); ours && depthOf(to) < from {
				t.Errorf("%s imports %s, which is in an area above it", name, to)
			}
		}
	}
}

func TestOnlyControlAndTheStoreAppend(t *testing.T) {
	t.Parallel()
	for _, name := range filesOf(t, ".go") {
		in := func(area string) bool { return strings.HasPrefix(name, "internal/"+area+"/") }
		stagesAnEarlierRelease := name == "internal/app/qualify/cases_accounts.go" // in a throwaway store
		if strings.HasSuffix(name, "_test.go") || in("dev") || in("control") || in("store") || stagesAnEarlierRelease {
			continue
		}
		source := string(read(t, name))
		if strings.Contains(source, "store.Record{") {
			t.Errorf("%s appends to the log", name)
		}
		if in("view") && (strings.Contains(source, "*store.Store") || strings.Contains(source, "*store.Tx")) {
			t.Errorf("%s could write to the store; give it a store.Reader or a store.Viewer", name)
		}
	}
}

// linkedBy lists the value of a go list template for all that a package links, without repeats.
func linkedBy(t *testing.T, pkg, template string) []string {
	t.Helper()
	all := strings.Fields(gittest.Run(t, ".", nil, "go", "list", "-deps", "-f", template, pkg))
	slices.Sort(all)
	return slices.Compact(all)
}

func TestAWorkerLinksOneModuleMoreThanTheSDK(t *testing.T) {
	t.Parallel()
	const modules = "{{with .Module}}{{.Path}}{{end}}"
	sdk := linkedBy(t, "github.com/anthropics/anthropic-sdk-go/v2", modules)
	added := slices.DeleteFunc(linkedBy(t, ".", modules), func(m string) bool { return slices.Contains(sdk, m) })
	equal(t, "the modules that the library adds", strings.Join(added, " "), "github.com/go-json-experiment/json "+module)
}

func TestReadingALogNeedsNoRuleEngine(t *testing.T) {
	t.Parallel()
	for _, reader := range []string{"./evidence/pack", "./internal/store"} {
		linked := linkedBy(t, reader, "{{.ImportPath}}")
		equal(t, reader+" links the verdicts", slices.Contains(linked, module+"/internal/rules/verdict"), true)
		equal(t, reader+" links the rule engine", slices.Contains(linked, module+"/internal/rules/policy"), false)
	}
}

func TestAWorkerLinksNoCloud(t *testing.T) {
	t.Parallel()
	cloud := regexp.MustCompile(`^github.com/aws/|^cloud.google.com/|/oauth2/google|/v2/(aws|googlecloud)$`)
	for _, pkg := range []string{".", "./grant", "./evidence/...", "./simulator", "./holdpointtest", "./engine"} {
		equal(t, pkg+" links a cloud", slices.ContainsFunc(linkedBy(t, pkg, "{{.ImportPath}}"), cloud.MatchString), pkg == "./engine")
	}
}
