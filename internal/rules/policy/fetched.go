package policy

import (
	"errors"
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Fetched is what a lookup has shown of a call's record.
type Fetched struct {
	verdict.Record
	Answer  []byte
	Failure string // why there is no answer

	Supposed []byte // for a trial: a JSON object that stands for the values of any record, in place of all the above
}

var errNotLookedUp = errors.New("the record has not been looked up")

// ReadsRecord reports whether any rule about t has a condition on the fetched record. If none has, Judge does not use Call.Fetched.
func (p *Policy) ReadsRecord(t agentconfig.Tool) bool {
	return slices.ContainsFunc(p.rulesAbout(t), (*rule).readsRecord)
}

func (r *rule) readsRecord() bool { return r.when != nil && r.when.ReadsRecord }

// checkRecordIsFetched refuses a condition, read from n, on a record that nothing looks up.
func (l *loader) checkRecordIsFetched(r *rule, n node) {
	if r.readsRecord() && (r.record == nil || r.record.lookup == nil) {
		l.Failf(n, "when reads record, so the rule needs a record with an id, in a system that has a lookup")
	}
}

// evaluate evaluates r's condition. If that depends on the record, it notes r among c's readers.
func (r *rule) evaluate(c *parsedCall) (bool, error) {
	c.vars.Record, c.vars.RecordErr = nil, errNotLookedUp
	holds, err := r.when.Bool(&c.vars)
	if err == nil || !r.readsRecord() {
		return holds, err
	}
	c.readers = append(c.readers, r)
	c.vars.Record, c.vars.RecordErr = c.fetched.values(r.record.read(&c.vars), r.record.lookup)
	return r.when.Bool(&c.vars)
}

// values returns what f shows of the record that a rule names.
func (f Fetched) values(named verdict.Record, lookup *Lookup) (any, error) {
	switch {
	case f.Supposed != nil:
		return expr.Decode(f.Supposed)
	case f.Answer == nil && f.Failure == "":
		return nil, errNotLookedUp
	case !f.Is(named):
		return nil, errors.New("the lookup was of another record, which another rule names")
	case f.Failure != "":
		return nil, errors.New("the record could not be looked up: " + f.Failure)
	}
	return lookup.valuesExpr().Evaluated(&expr.Vars{Answer: f.Answer})
}
