package yamltree

import (
	"github.com/goccy/go-yaml/token"
)

// The parser's time grows with the square of each of these, so they are counted before it starts.
const (
	maxDepth   = 64   // of lists and maps
	maxKeys    = 1000 // in one map
	maxPath    = 1000 // the bytes of all the keys that lead to a value
	maxOmitted = 1000 // values left out, in the whole file
)

// level is a list or a map that has not ended yet.
type level struct {
	opener token.Type // a bracket, or in block style the ":" or "-" that each entry has
	column int        // in block style
	keys   int
	path   int // the bytes of the keys down to its current one
}

func (l level) bracketed() bool {
	return l.opener == token.SequenceStartType || l.opener == token.MappingStartType
}

// shape follows the nesting of a document's tokens. Where they are not valid YAML it only has to
// be roughly right, since the parser stops there.
type shape struct {
	open    []level // the first stands for the document
	omitted int
	column  int // where the current entry starts
}

// checkShape refuses a document that is past one of the limits. tokens holds no comments.
func checkShape(tokens []*token.Token) error {
	s := shape{open: []level{{}}}
	last := &token.Token{Position: &token.Position{}}
	beforeLast := last
	for _, t := range tokens {
		if s.omits(beforeLast, last, t) {
			s.omitted++
		}
		s.take(last, t)
		beforeLast, last = last, t
		switch line, top := t.Position.Line, s.top(); {
		case len(s.open) > 1+maxDepth:
			return errorf(line, "values are nested too deeply: more than %d levels", maxDepth)
		case top.keys > maxKeys:
			return errorf(line, "there are more than %d keys side by side", maxKeys)
		case top.path > maxPath:
			return errorf(line, "the keys that lead here are longer than %d bytes together", maxPath)
		case s.omitted > maxOmitted:
			return errorf(line, "more than %d values are left empty", maxOmitted)
		}
	}
	return nil
}

func (s *shape) top() *level { return &s.open[len(s.open)-1] }

// omits reports whether t shows that the entry before it has no value.
func (s *shape) omits(beforeLast, last, t *token.Token) bool {
	top := s.top()
	if top.bracketed() {
		ends := t.Type == token.CollectEntryType || t.Type == token.MappingEndType || t.Type == token.SequenceEndType
		lastBeginsEntry := beforeLast.Type == top.opener || beforeLast.Type == token.CollectEntryType
		bareKey := top.opener == token.MappingStartType && lastBeginsEntry
		return ends && (last.Type == token.MappingValueType || bareKey)
	}
	// A key's list may start in the key's own column.
	ownList := last.Type == token.MappingValueType && t.Type == token.SequenceEntryType && t.Position.Column == top.column
	return last.Type == top.opener && t.Position.Column <= top.column && !ownList
}

// take opens or closes the level that t begins or ends, and counts t if it follows a key.
func (s *shape) take(last, t *token.Token) {
	if t.Position.Line > last.Position.Line || last.Type == token.SequenceEntryType {
		s.column = t.Position.Column
	}
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		s.open = append(s.open, level{opener: t.Type, path: s.top().path})
	case token.SequenceEndType, token.MappingEndType:
		if s.top().bracketed() {
			s.open = s.open[:len(s.open)-1]
		}
	case token.SequenceEntryType:
		s.enter(t.Type)
	case token.MappingValueType:
		s.enter(t.Type)
		top := s.top()
		top.path = s.open[len(s.open)-2].path + len(last.Value)
		if top.opener != token.SequenceStartType {
			top.keys++
		}
	}
}

// enter makes the top level the one that a block's entry in the current column belongs to.
func (s *shape) enter(opener token.Type) {
	if s.top().bracketed() {
		return
	}
	for top := s.top(); len(s.open) > 1; top = s.top() {
		if top.column == s.column && top.opener == opener {
			return
		}
		listOfKey := top.column == s.column && opener == token.SequenceEntryType
		if top.column < s.column || listOfKey {
			break
		}
		s.open = s.open[:len(s.open)-1]
	}
	s.open = append(s.open, level{opener: opener, column: s.column, path: s.top().path})
}
