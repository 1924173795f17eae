// Package holdpoint gates the custom tools of Claude Managed Agents from inside a Go program.
//
// [Wrap] and [Guard] make a custom tool run once, and only when it is allowed. They ask a [Gate],
// such as a [Remote] server. This package links no server code: package engine runs Holdpoint in
// your own process, and package holdpointtest has a gate for your tests.
//
// Everything fails closed. Without a grant the tool's body does not run, and the error says why.
package holdpoint
