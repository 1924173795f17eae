package simulator

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"
)

// cancelGrace keeps a connection open after a cancelled request, since the SDK tells the server in the background.
const cancelGrace = 200 * time.Millisecond

// A flight is a call on its way to a real MCP server. Its methods run without the lock, and take it as needed.
type flight struct {
	call   *call
	conn   *mcpConnection
	copies int
	inTurn bool

	// These are guarded by the lock.
	answer  *mcpAnswer // the latest; nil if there is none
	failure error      // the first
}

// callServer sends the call to its MCP server, in the background. Closing the call cancels that.
func (c *call) callServer() {
	sim, s := c.thread.sim, c.thread.session
	ctx, cancel := context.WithTimeout(sim.ctx, sim.opts.MCPTimeout)
	c.cancel = cancel
	if sim.ctx.Err() != nil {
		return
	}
	_, name, _ := splitTool(c.Tool)
	server := mcpServer{name: name, url: c.MCP.URL}
	server.token, c.MCP.HasToken = sim.mcpToken(server.url, s.vaultIDs)
	f := &flight{call: c, conn: s.connection(server)}
	f.copies, f.inTurn = sim.mcpCopies(c)
	sim.workers.Go(func() { f.fly(ctx) })
}

func (f *flight) fly(ctx context.Context) {
	defer f.conn.users.Done()
	err := f.conn.await(ctx)
	if err == nil {
		f.sendCopies(ctx)
	}
	cancelled := err == nil && ctx.Err() != nil
	f.land(err)
	if cancelled {
		time.Sleep(cancelGrace)
	}
}

func (f *flight) sendCopies(ctx context.Context) {
	var sending sync.WaitGroup
	for range f.copies {
		sending.Go(func() { f.send(ctx) })
		if f.inTurn {
			sending.Wait()
		}
	}
	sending.Wait()
}

// send makes one request, unless ctx has ended, and notes it in the truth.
func (f *flight) send(ctx context.Context) {
	c, sim := f.call, f.call.thread.sim
	sim.mu.Lock()
	if ctx.Err() != nil {
		f.fail(ctx.Err())
		sim.mu.Unlock()
		return
	}
	index := len(c.MCP.Requests)
	c.MCP.Requests = append(c.MCP.Requests, MCPRequest{SentAt: time.Now()})
	sim.unlockAndSignal()

	_, _, tool := splitTool(c.Tool)
	answer := f.conn.call(ctx, tool, c.Input)

	sim.mu.Lock()
	defer sim.unlockAndSignal()
	request := &c.MCP.Requests[index]
	request.EndedAt = time.Now()
	if answer.err != nil {
		request.Failure = answer.err.Error()
		f.fail(answer.err)
		return
	}
	request.Text, request.IsError = strings.Join(answer.texts, "\n"), answer.isError
	c.Runs++
	f.answer = &answer
}

func (f *flight) fail(err error) {
	if f.failure == nil {
		f.failure = err
	}
}

// land closes the call, unless something else has, and lets its thread go on.
func (f *flight) land(connectErr error) {
	c, t := f.call, f.call.thread
	t.sim.mu.Lock()
	defer t.sim.unlockAndSignal()
	f.fail(connectErr)
	if f.failure != nil && !errors.Is(f.failure, context.Canceled) {
		t.session.disconnect(f.conn)
	}
	if c.Outcome != Open || t.sim.ctx.Err() != nil {
		return
	}
	c.show()
	if f.answer != nil {
		c.closeWith(Ran, *f.answer)
	} else {
		c.failToReach(f.conn.server.name, f.failure)
	}
	t.advance()
}

// failToReach keeps the cause out of the events, since it may quote a URL that holds a secret.
func (c *call) failToReach(server string, cause error) {
	kind, message := "mcp_connection_failed_error", "The connection to the MCP server failed."
	switch {
	case errors.Is(cause, errUnauthorized):
		kind, message = "mcp_authentication_failed_error", "Authentication with the MCP server failed."
	case errors.Is(cause, context.DeadlineExceeded):
		message = "The MCP server did not answer in time."
	}
	c.MCP.Failure = cause.Error()
	c.thread.emit("session.error", fields{}.value("error", object{
		"type": kind, "mcp_server_name": server, "message": message, "retry_status": object{"type": "retrying"},
	}))
	c.closeWith(Failed, mcpAnswer{texts: []string{message}, isError: true})
}

func (c *call) closeWith(outcome Outcome, answer mcpAnswer) {
	content := make([]object, len(answer.texts))
	for i, text := range answer.texts {
		content[i] = object{"type": "text", "text": text}
	}
	c.thread.emit(c.kind.resultType, fields{}.text(c.kind.idField, c.ID).value("content", content).value("is_error", answer.isError))
	c.close(outcome)
}
