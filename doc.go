// Package holdpoint gates the tool calls of Claude Managed Agents from inside a Go program.
//
// [Wrap] and [Guard] make a custom tool run once, and only when it is allowed. They ask a [Gate]:
// either a [Remote] server, or an [Engine] that the program runs itself.
//
// Everything fails closed. Without a grant the tool's body does not run, and the error says why.
package holdpoint
