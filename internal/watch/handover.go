package watch

import "context"

// InheritBudget does nothing: a term begins with no slots saved up.
func (w *Watcher) InheritBudget(context.Context) error { return nil }

// BequeathBudget does nothing, for the same reason.
func (w *Watcher) BequeathBudget(context.Context) {}
