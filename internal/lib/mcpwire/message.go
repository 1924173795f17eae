package mcpwire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// The methods that the gateway does more with than relay.
const (
	CallTool  = "tools/call"
	ListTools = "tools/list"
)

// The codes of JSON-RPC errors.
const (
	CodeInvalidRequest = -32600
	CodeInternalError  = -32603
	CodeHeaderMismatch = -32020
)

// Message is a JSON-RPC request, notification or response.
type Message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *Error         `json:"error,omitzero"`
}

// Error is the error of a response.
type Error struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

// HasID reports whether m is a request that expects a response, or a response that names its request.
func (m Message) HasID() bool { return m.ID.Kind() == '"' || m.ID.Kind() == '0' }

// IsResponse reports whether m has a result or an error.
func (m Message) IsResponse() bool { return m.Method == "" && (m.Result != nil || m.Error != nil) }

// Answers reports whether m is the response to a request.
func (m Message) Answers(request Message) bool {
	return m.IsResponse() && bytes.Equal(rawjson.Canonical(m.ID), rawjson.Canonical(request.ID))
}

// Encode returns the JSON of a message, or of a batch.
func Encode(message any) []byte {
	encoded, _ := json.Marshal(message, rawjson.Lenient, json.Deterministic(true)) // its raw parts came from a decoder
	return encoded
}

// ReadRequest reads what a client has posted: one message, or a batch. It refuses whatever
// another parser could take for a different method or tool.
func ReadRequest(body []byte) (messages []Message, batch bool, err error) {
	messages, batch, err = read(body, json.RejectUnknownMembers(true))
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, false, errors.New("it repeats a key, so it could be read in two ways")
	case errors.Is(err, json.ErrUnknownName):
		return nil, false, errors.New("it has a key that JSON-RPC does not have")
	case err != nil || len(messages) == 0:
		return nil, false, errors.New("it is not a JSON-RPC message in valid UTF-8")
	}
	for _, m := range messages {
		switch {
		case m.Method != CallTool && strings.EqualFold(strings.TrimFunc(m.Method, isBlank), CallTool):
			return nil, false, fmt.Errorf("its method must be spelt %s", CallTool)
		case m.Method == CallTool && batch:
			return nil, false, fmt.Errorf("a batch cannot hold a %s", CallTool)
		case m.Method == CallTool && !m.HasID():
			return nil, false, fmt.Errorf("a %s needs an id", CallTool)
		}
	}
	return messages, batch, nil
}

func isBlank(r rune) bool { return r <= ' ' || r > '~' }

// ReadReply reads what a server has sent: one message, or a batch.
func ReadReply(body []byte) (messages []Message, batch bool, err error) {
	return read(body, rawjson.Lenient)
}

func read(body []byte, options json.Options) (messages []Message, batch bool, err error) {
	batch = jsontext.Value(body).Kind() == '['
	if batch {
		err = json.Unmarshal(body, &messages, options)
	} else {
		messages = make([]Message, 1)
		err = json.Unmarshal(body, &messages[0], options)
	}
	return messages, batch, err
}

// CallParams are those of a tools/call.
type CallParams struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Meta      jsontext.Value `json:"_meta,omitzero"`

	// With any of these, a call takes more than one request.
	Task           jsontext.Value `json:"task,omitzero"`
	InputResponses jsontext.Value `json:"inputResponses,omitzero"`
	RequestState   jsontext.Value `json:"requestState,omitzero"`
}

// ReadCallParams refuses a key that it does not know, since "Name" or "Arguments" could name another call.
func ReadCallParams(raw []byte) (p CallParams, err error) {
	err = json.Unmarshal(raw, &p, json.RejectUnknownMembers(true))
	if p.Arguments.Kind() == 'n' {
		p.Arguments = nil
	}
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return p, errors.New("its params have a key that a tools/call does not have")
	case err != nil || p.Name == "" || (p.Arguments != nil && p.Arguments.Kind() != '{'):
		return p, errors.New("its params need a tool's name, and arguments that are an object")
	}
	return p, nil
}

// TakesOneRequest reports whether the call is whole, and expects its result in the response.
func (p CallParams) TakesOneRequest() bool {
	return p.Task == nil && p.InputResponses == nil && p.RequestState == nil
}
