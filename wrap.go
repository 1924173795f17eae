package holdpoint

import (
	"context"
	"crypto/sha256"
	stdjson "encoding/json"
	"io"
	"reflect"
	"strings"
	"sync"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/internal/lib/keycase"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Wrap returns tools for one of the SDK's session runners, each of which runs only when g grants
// the call. A tool gets the input that was judged, and finds its grant with [GrantFrom]. When it
// does not run, the agent gets an error result that says why.
//
// The runner's ToolTimeout, 325 s by default, also bounds the wait for a person: raise it.
//
// The tools of the SDK's agenttoolset package are returned as they are, since the platform's pause
// gates them. Any other tool is gated, whatever its name. Wrapping a tool again replaces its gate
// and its session.
// A wrapped tool passes Close on, and its method Unwrap() anthropic.BetaTool returns the original.
func Wrap(g Gate, session string, tools ...anthropic.BetaTool) []anthropic.BetaTool {
	wrapped := make([]anthropic.BetaTool, len(tools))
	for i, tool := range tools {
		if gated, ok := tool.(*gatedTool); ok {
			tool = gated.BetaTool
		}
		wrapped[i] = tool
		if !builtIn(tool) {
			wrapped[i] = &gatedTool{BetaTool: tool, gate: g, session: session}
		}
	}
	return wrapped
}

// builtIn goes by the tool's type, which no other package can declare, and never by its name.
func builtIn(tool anthropic.BetaTool) bool {
	t := reflect.TypeOf(tool)
	return t != nil && t.Kind() == reflect.Pointer &&
		t.Elem().PkgPath() == reflect.TypeFor[anthropic.BetaTool]().PkgPath()+"/tools/agenttoolset"
}

type gatedTool struct {
	anthropic.BetaTool
	gate    Gate
	session string
	turns   sync.Map // the digest of an input → a chan that holds the id of the last call with it
}

type blocks = []anthropic.BetaToolResultBlockParamContentUnion

// Execute lets identical calls take turns. The runner does not say which call this is, and the
// gate takes it to be the oldest that is open, so each must wait for the one before it to close.
func (t *gatedTool) Execute(ctx context.Context, input stdjson.RawMessage) (result blocks, err error) {
	schema, _ := t.InputSchema().MarshalJSON() // a schema that cannot be written names no keys
	if err := keycase.Check(schema, input); err != nil {
		return nil, notRun(err)
	}
	w := worker{gate: t.gate, Claim: protocol.Claim{Session: t.session, Name: t.Name(), Input: []byte(input)}}
	turn := t.turn(input)
	select {
	case w.answered = <-turn:
	case <-ctx.Done():
		return nil, notRun(cancelled(ctx))
	}
	defer func() {
		// A call whose wait was cancelled may come again, from the next runner.
		if w.Call != "" && ctx.Err() == nil {
			w.answered = w.Call
		}
		turn <- w.answered
	}()
	err = w.run(ctx, func(ctx context.Context, input []byte) (_ string, err error) {
		result, err = t.BetaTool.Execute(ctx, input)
		return textOf(result), err
	})
	return result, err
}

// turn returns the channel that all calls with this input share. Whoever has received from it may run.
func (t *gatedTool) turn(input []byte) chan string {
	first := make(chan string, 1)
	first <- ""
	turn, _ := t.turns.LoadOrStore(sha256.Sum256(rawjson.Rounded(input)), first)
	return turn.(chan string) //nolint:forcetypeassert // nothing else is stored
}

func (t *gatedTool) Unwrap() anthropic.BetaTool { return t.BetaTool }

func (t *gatedTool) Close() error {
	if closer, ok := t.BetaTool.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// textOf returns a result's text. Its other blocks are in the platform's copy of the result.
func textOf(result blocks) string {
	var texts []string
	for _, block := range result {
		if block.OfText != nil {
			texts = append(texts, block.OfText.Text)
		}
	}
	return strings.Join(texts, "\n")
}
