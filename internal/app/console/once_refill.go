package console

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A form on a page is the one that was sent if its hidden fields and buttons are the same, apart from these.
var (
	freshFields   = []string{onceField, pageField, "nonce", "role"}
	versionFields = []string{"entry", "input_digest", "record_version"} // they name the state that was read
)

// proseFields are shown as text if the page no longer has their form.
var proseFields = []string{"reason", "message", "reference", "retest"}

const changed = "It has changed since you opened it. Read it once more, then sign."

// refill puts what was typed back into its form on a page, under a notice.
func refill(page []byte, f sentForm, n notice) ([]byte, error) {
	document, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return nil, err
	}
	var lost [][2]string
	place := f.formIn(document)
	if place == nil {
		outer := elements(document, atom.Body, atom.Main) // every document has a body
		place, lost = outer[len(outer)-1], f.prose()
	} else {
		f.fill(place)
		if f.differs(place, func(name string) bool { return slices.Contains(versionFields, name) }) && n.Text != changed {
			n.Text += " " + changed
		}
	}
	nodes, err := noticeNodes(n, lost)
	if err != nil {
		return nil, err
	}
	for _, other := range elements(document, atom.Input, atom.Textarea) {
		setFlag(other, "autofocus", false)
	}
	for _, node := range slices.Backward(nodes) {
		place.InsertBefore(node, place.FirstChild)
	}
	var filled bytes.Buffer
	err = html.Render(&filled, document)
	return filled.Bytes(), err
}

func noticeNodes(n notice, lost [][2]string) ([]*html.Node, error) {
	shared, err := pageIn(time.UTC, "problem") // any page has the shared templates
	if err != nil {
		return nil, err
	}
	var words bytes.Buffer
	if err := shared.ExecuteTemplate(&words, "answer", map[string]any{"Notice": n, "Lost": lost}); err != nil {
		return nil, err
	}
	return html.ParseFragment(&words, &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div})
}

// formIn returns the form of a page that f was sent from, or nil.
func (f sentForm) formIn(document *html.Node) *html.Node {
	identifies := func(name string) bool {
		return !slices.Contains(freshFields, name) && !slices.Contains(versionFields, name)
	}
	for _, form := range elements(document, atom.Form) {
		action := attribute(form, "action")
		sameAction := action == "" || action == strings.TrimSuffix(f.Action, "/challenge")
		if attribute(form, "method") == "post" && sameAction && !f.differs(form, identifies) && f.fits(form) {
			return form
		}
	}
	return nil
}

// differs reports whether f has another value for a hidden field or a button, among those that count.
func (f sentForm) differs(form *html.Node, counts func(name string) bool) bool {
	offered := map[string][]string{}
	for _, field := range elements(form, atom.Input, atom.Button) {
		name, isFixed := attribute(field, "name"), field.DataAtom == atom.Button || attribute(field, "type") == "hidden"
		if isFixed && counts(name) && f.Fields.Has(name) {
			offered[name] = append(offered[name], attribute(field, "value"))
		}
	}
	for name, values := range offered {
		if !slices.Contains(values, f.Fields.Get(name)) {
			return true
		}
	}
	return false
}

// fits reports whether a form has a place for all the prose of f.
func (f sentForm) fits(form *html.Node) bool {
	fields := elements(form, atom.Input, atom.Textarea, atom.Select)
	return !slices.ContainsFunc(f.prose(), func(typed [2]string) bool {
		return !slices.ContainsFunc(fields, func(field *html.Node) bool { return attribute(field, "name") == typed[0] })
	})
}

// prose returns the name and the text of each field in which the sender wrote something.
func (f sentForm) prose() (typed [][2]string) {
	for _, name := range proseFields {
		if text := strings.TrimSpace(f.Fields.Get(name)); text != "" {
			typed = append(typed, [2]string{name, strings.ReplaceAll(text, "\r\n", "\n")})
		}
	}
	return typed
}

// fill gives a form's fields the values of f, and unfolds whatever hides them.
func (f sentForm) fill(form *html.Node) {
	setFlag(form, "data-typed", true) // live.js leaves it alone
	unfold(form)
	for _, field := range elements(form, atom.Input, atom.Textarea, atom.Select) {
		name, kind := attribute(field, "name"), attribute(field, "type")
		values, typed := f.Fields[name], f.Fields.Get(name)
		switch {
		case kind == "radio" || kind == "checkbox":
			setFlag(field, "checked", slices.Contains(values, valueOf(field, "on")))
			continue
		case len(values) == 0 || slices.Contains([]string{"hidden", "password", "file"}, kind):
			continue
		case field.DataAtom == atom.Select:
			for _, option := range elements(field, atom.Option) {
				setFlag(option, "selected", slices.Contains(values, valueOf(option, textOf(option))))
			}
		case field.DataAtom == atom.Textarea:
			field.FirstChild, field.LastChild = nil, nil
			field.AppendChild(&html.Node{Type: html.TextNode, Data: strings.ReplaceAll(typed, "\r\n", "\n")})
		default:
			setFlag(field, "value", false)
			field.Attr = append(field.Attr, html.Attribute{Key: "value", Val: typed})
		}
		if typed != "" {
			unfold(field)
		}
	}
}

func unfold(n *html.Node) {
	for outer := range n.Ancestors() {
		if outer.DataAtom == atom.Details {
			setFlag(outer, "open", true)
		}
	}
}

func elements(within *html.Node, kinds ...atom.Atom) (found []*html.Node) {
	for n := range within.Descendants() {
		if slices.Contains(kinds, n.DataAtom) {
			found = append(found, n)
		}
	}
	return found
}

func attribute(n *html.Node, key string) string { return attributeOr(n, key, "") }

func valueOf(n *html.Node, otherwise string) string { return attributeOr(n, "value", otherwise) }

func attributeOr(n *html.Node, key, otherwise string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val
	}
	return otherwise
}

func textOf(n *html.Node) string {
	if n.FirstChild == nil {
		return ""
	}
	return strings.TrimSpace(n.FirstChild.Data)
}

func setFlag(n *html.Node, key string, on bool) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
	if on {
		n.Attr = append(n.Attr, html.Attribute{Key: key})
	}
}
