package gateway

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/view/toollists"
)

var errNoList = errors.New("the system's list of tools cannot be read")

// editListings records the lists of tools in a reply, and leaves the reserved tools out of them.
func (x *exchange) editListings(requests []mcpwire.Message, reply []byte) ([]byte, error) {
	messages, batch, err := mcpwire.ReadReply(reply)
	if err != nil {
		return reply, nil //nolint:nilerr // no client finds a list in it either
	}
	var edited bool
	for i, m := range messages {
		answered := slices.IndexFunc(requests, m.Answers)
		if answered < 0 || m.Result == nil {
			continue
		}
		messages[i].Result, err = x.editListing(requests[answered], m.Result)
		if err != nil {
			return nil, err
		}
		edited = true
	}
	switch {
	case !edited:
		return reply, nil
	case batch:
		return mcpwire.Encode(messages), nil
	}
	return mcpwire.Encode(messages[0]), nil
}

// page is the result of a tools/list.
type page struct {
	Tools []jsontext.Value `json:"tools"`
	Next  string           `json:"nextCursor,omitzero"`
	Rest  jsontext.Value   `json:",embed"` //nolint:staticcheck // it does not know this library's embed option
}

func (x *exchange) editListing(request mcpwire.Message, result []byte) ([]byte, error) {
	var p page
	if json.Unmarshal(result, &p) != nil {
		return nil, errNoList
	}
	tools, err := mcpwire.ReadTools(mcpwire.Encode(p.Tools))
	if err != nil {
		return nil, errNoList
	}
	var params struct {
		Cursor string `json:"cursor"`
	}
	_ = json.Unmarshal(request.Params, &params) // the first page needs none
	if err := x.recordPage(tools, params.Cursor == "", p.Next == ""); err != nil {
		return nil, err
	}
	p.Tools = slices.DeleteFunc(p.Tools, func(raw jsontext.Value) bool {
		var t mcpwire.Tool
		_ = json.Unmarshal(raw, &t) // it has just been read
		return x.policy.Reserves(x.tool(t.Name), x.workflow)
	})
	return mcpwire.Encode(p), nil
}

func (x *exchange) tool(name string) agentconfig.Tool {
	return agentconfig.Tool{Kind: agentconfig.MCP, Server: x.system.Name, Name: name}
}

// recordPage puts the system's list on record, with the page's tools as the agent is about to see them.
func (x *exchange) recordPage(shown []mcpwire.Tool, first, last bool) (err error) {
	var others []mcpwire.Tool
	switch {
	case first && !last: // its other pages may go through another replica, or never be asked for
		others, err = system.Tools(x.ctx, x.system)
	case !first:
		others, err = toollists.Of(x.ctx, x.Store, x.state, x.system.Name)
	}
	if err != nil {
		return err
	}
	onPage := mcpwire.Digests(shown)
	all := append(slices.DeleteFunc(slices.Clone(others), func(t mcpwire.Tool) bool { return onPage[t.Name] != "" }), shown...)
	if len(all) > system.MaxTools {
		return fmt.Errorf("the system lists over %d tools", system.MaxTools)
	}
	if err := x.Gate.ToolsListed(x.ctx, x.system.Name, all); err != nil {
		return x.refusalFor(x.ctx, err)
	}
	return nil
}

// inputSchema returns that of a tool in the system's latest list, or nil.
func (x *exchange) inputSchema(name string) ([]byte, error) {
	tools, err := toollists.Of(x.ctx, x.Store, x.state, x.system.Name)
	if i := slices.IndexFunc(tools, func(t mcpwire.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i].InputSchema, nil
	}
	return nil, err
}
