package console

import (
	"cmp"
	"html/template"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"strings"
	"testing"
	"text/template/parse"
	"time"

	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

// pageValues has a value of the type that each page is rendered with.
var pageValues = map[string]any{
	"account": accountPage{}, "agent": &inspect.Configuration{}, "agents": agentsPage{}, "audit": auditPage{}, "audits": auditsPage{},
	"call": callPage{}, "calls": callsPage{}, "change": changePage{}, "erased": &dossier.Dossier{}, "erasure": retentionDocumentPage{},
	"exception": exceptionPage{}, "exceptions": exceptionsPage{}, "export": exportPage{}, "figures": figuresPage{}, "frame": struct{}{},
	"hold": holdPage{}, "invite": invitePage{}, "link": linkPage{}, "note": notePage{}, "passkey": passkeyPage{}, "people": peoplePage{},
	"person": personPage{}, "pilot": pilotPage{}, "pilots": pilotsPage{}, "plan": planForm{}, "policy": policyPage{}, "problem": problem{},
	"proposal": proposalPage{}, "provider": "", "queue": queuePage{}, "record": recordPage{}, "records": recordsPage{},
	"retention": retentionPage{}, "retention-period": retentionDocumentPage{}, "session": sessionPage{}, "sessions": sessionsPage{},
	"shares": sharesPage{}, "signin": signInPage{}, "stop": stopPage{}, "stops": stopsPage{}, "together": togetherPage{},
	"access-review": accessReviewPage{}, "access-reviews": documentList{}, "code": codePage{}, "second-factor": secondFactorPage{},
	"criticality": criticalityPage{}, "criticality-statement": criticalityStatementPage{},
	"signatures":   signaturesPage{},
	"applications": applicationsPage{}, "dashboard": dashboardPage{},
}

// The compiler does not read templates, and a test that renders one sees only the branches that it takes.
func TestEveryBranchOfEveryTemplateNamesWhatExists(t *testing.T) {
	t.Parallel()
	files, _ := fs.Glob(templates, "templates/*.html") // the pattern is well formed
	for _, file := range files {
		name := strings.TrimSuffix(path.Base(file), ".html")
		set, err := parsePage(time.UTC, name)
		if err != nil {
			t.Fatal(err)
		}
		value, listed := pageValues[name]
		if !listed {
			t.Errorf("pageValues lacks %s", name)
			continue
		}
		c := typeChecker{t: t, set: set, page: reflect.TypeOf(value), seen: map[invocation]bool{}}
		c.invoke("layout.html", reflect.TypeFor[frame]())
	}
}

// typeChecker walks a page's templates with types in place of values. A nil type is a constant's, or
// that of a value which is not worked out, and has no members.
type typeChecker struct {
	t    *testing.T
	set  *template.Template
	page reflect.Type
	seen map[invocation]bool
	tree *parse.Tree
}

type invocation struct {
	template string
	dot      reflect.Type
}

// scope has the type of each variable, and of ".".
type scope map[string]reflect.Type

func (c typeChecker) errorf(at parse.Node, format string, args ...any) {
	place, _ := c.tree.ErrorContext(at)
	c.t.Errorf("%s, in %v: "+format, append([]any{place, c.page}, args...)...)
}

func (c typeChecker) invoke(name string, dot reflect.Type) {
	defined := c.set.Lookup(name)
	if defined == nil {
		c.t.Errorf("%v needs a template %q", c.page, name)
	} else if !c.seen[invocation{name, dot}] {
		c.seen[invocation{name, dot}] = true
		c.tree = defined.Tree
		c.list(c.tree.Root, scope{".": dot, "$": dot})
	}
}

func (c typeChecker) list(list *parse.ListNode, s scope) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			result := c.pipe(n.Pipe, s)
			for _, variable := range n.Pipe.Decl {
				s[variable.Ident[0]] = result
			}
		case *parse.TemplateNode:
			c.invoke(n.Name, c.pipe(n.Pipe, s))
		case *parse.IfNode:
			c.pipe(n.Pipe, s)
			c.branches(n.BranchNode, s, s["."])
		case *parse.WithNode:
			c.branches(n.BranchNode, s, c.pipe(n.Pipe, s))
		case *parse.RangeNode:
			c.branches(n.BranchNode, s, element(c.pipe(n.Pipe, s)))
		}
	}
}

func (c typeChecker) branches(n parse.BranchNode, s scope, dot reflect.Type) {
	inner := maps.Clone(s)
	inner["."] = dot
	if declared := n.Pipe.Decl; len(declared) > 0 {
		inner[declared[len(declared)-1].Ident[0]] = dot
	}
	c.list(n.List, inner)
	c.list(n.ElseList, maps.Clone(s))
}

func (c typeChecker) pipe(pipe *parse.PipeNode, s scope) (result reflect.Type) {
	if pipe == nil {
		return nil
	}
	for _, command := range pipe.Cmds {
		var args []reflect.Type
		for _, arg := range command.Args[1:] {
			args = append(args, c.term(arg, s, nil))
		}
		result = c.term(command.Args[0], s, args)
	}
	return result
}

func (c typeChecker) term(node parse.Node, s scope, args []reflect.Type) reflect.Type {
	switch n := node.(type) {
	case *parse.DotNode:
		return s["."]
	case *parse.PipeNode:
		return c.pipe(n, s)
	case *parse.FieldNode:
		return c.members(n, s["."], n.Ident)
	case *parse.VariableNode:
		return c.members(n, s[n.Ident[0]], n.Ident[1:])
	case *parse.ChainNode:
		return c.members(n, c.term(n.Node, s, nil), n.Field)
	case *parse.IdentifierNode:
		return c.function(n, args)
	}
	return nil
}

func (c typeChecker) function(n *parse.IdentifierNode, args []reflect.Type) reflect.Type {
	if n.Ident == "index" {
		return element(args[0])
	}
	f := cmp.Or(reflect.TypeOf(functions[n.Ident]), reflect.TypeOf(timeFunctions(time.UTC)[n.Ident]))
	if f == nil {
		return nil
	}
	for i, arg := range args {
		if arg != nil && !arg.AssignableTo(f.In(i)) && !indirect(arg).AssignableTo(f.In(i)) {
			c.errorf(n, "%s does not take a %v", n.Ident, arg)
		}
	}
	return f.Out(0)
}

func (c typeChecker) members(at parse.Node, of reflect.Type, names []string) reflect.Type {
	for _, name := range names {
		found := member(of, name)
		if of == reflect.TypeFor[frame]() && name == "Page" {
			found = c.page
		}
		if found == nil {
			c.errorf(at, "%v has no %s", of, name)
			return nil
		}
		of = found
	}
	return of
}

// member gives a field that can be addressed as a pointer, since it has a pointer's methods.
func member(of reflect.Type, name string) reflect.Type {
	if of == nil {
		return nil
	}
	if method, ok := of.MethodByName(name); ok {
		return method.Type.Out(0)
	}
	switch value := indirect(of); value.Kind() {
	case reflect.Map:
		return value.Elem()
	case reflect.Struct:
		f, ok := value.FieldByName(name)
		if !ok || !f.IsExported() {
			return nil
		}
		if of.Kind() == reflect.Pointer {
			return reflect.PointerTo(indirect(f.Type))
		}
		return f.Type
	}
	return nil
}

func element(of reflect.Type) reflect.Type {
	if of == nil {
		return nil
	}
	list := indirect(of)
	if list.Kind() == reflect.Slice {
		return reflect.PointerTo(indirect(list.Elem()))
	}
	return list.Elem()
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
