package fold

// Revision numbers what the folds make of a log. Raise it with any change after which the same
// entries give another class, state or exception. Format 1 was released with revision 1.
const Revision = 2
