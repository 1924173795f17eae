package holdpoint_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers is the table of packages in docs/architecture.md, from the top, without "internal/". A
// package that is not listed is in the layer of the folder above it.
var layers = [][]string{
	{"cmd/holdpoint", "release", "campaign", "formats"},
	{"qualify", "demo", "examples"},
	{"."},
	{"server", "console", "api", "client", "doctor", "metrics"},
	{"engine", "watch", "platform"},
	{"notify", "replay"},
	{"export", "publish", "backup"},
	{"dossier"},
	{"audit", "pilot"},
	{"gate", "identity", "lookup"},
	{"report", "inspect"},
	{"store"},
	{"evidence/pack", "packfile"},
	{"call", "service", "fold"},
	{"policy", "history", "wire", "agentconfig", "period"},
	{"evidence", "simulator", "visible", "policy/secret", "clock", "build", "pace"},
}

// forTests are the packages that only tests import.
var forTests = []string{"browsertest", "gatetest", "gittest", "golden", "rig", "storetest"}

func shortName(dir string) string { return strings.TrimPrefix(dir, "internal/") }

// layerOf returns -1 for a package that has no layer.
func layerOf(name string) int {
	i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
	if i < 0 && strings.Contains(name, "/") {
		return layerOf(path.Dir(name))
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
		from := shortName(path.Dir(name))
		if strings.HasSuffix(name, "_test.go") || slices.Contains(forTests, from) {
			continue
		}
		if layerOf(from) < 0 {
			t.Errorf("the package of %s has no layer", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		must(t, err)
		for _, spec := range file.Imports {
			dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if to := shortName(path.Join(".", dir)); ours && layerOf(to) < layerOf(from) {
				t.Errorf("%s imports %s, which is above it or only for tests", name, to)
			}
		}
	}
}
