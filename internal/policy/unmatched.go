package policy

// Unmatched returns the review that a call needs when no rule names one.
func (p *Policy) Unmatched() Requirement { return p.unmatched }
