package grant_test

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/grant"
)

func ExampleChecker_Check() {
	gateway := newGateway() // a stand-in, which serves its keys and signs grants
	defer gateway.Close()
	header := gateway.sign("k1", approved())

	checker := &grant.Checker{KeysURL: gateway.URL + grant.KeysPath, System: "qms"}

	// In a tool's handler on the official MCP SDK, these are req.Extra.Header, req.Params.Name and req.Params.Arguments.
	for _, arguments := range []string{`{"batch_id": "B-1"}`, `{"batch_id": "B-2"}`} {
		g, err := checker.Check(context.Background(), header, "release_batch", []byte(arguments))
		if err != nil {
			fmt.Println("refused:", err)
			continue
		}
		for _, a := range g.Approvers {
			fmt.Printf("approved by %s, as %s\n", a.Name, a.Role)
		}
	}
	// Output:
	// approved by QA reviewer, as quality
	// refused: the grant is for other arguments
}
