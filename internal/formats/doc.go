// Package formats holds what each format looked like when it was released, and the tests that
// this build still opens it. A fixture is never written again.
package formats
