package pack

// The tests spill their leaves, as a large pack does.
func init() { runLength = 50 }
