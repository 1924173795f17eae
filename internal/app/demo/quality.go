package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/grant"
)

// credentialVariable is set by the demo itself, since a policy can name a credential only by its variable.
const credentialVariable = "HOLDPOINT_SYSTEM_DEMO"

// systems is the part of the policy that has to wait for the quality system's address.
const systems = `systems:
  - name: qms
    mcp: %s/mcp
    token_env: ` + credentialVariable + `
    lookup: {tool: get_deviation, arguments: {deviation_id: id}}
    version: answer.version
    values: answer.fields
`

// deviations are the pilot's records.
var deviations = []qms.Record{
	{ID: "DEV-0139", Version: 7, Fields: map[string]string{
		"description": "A pallet label could not be read on receipt.", "status": "open", "root_cause": "Not recorded.",
	}},
	{ID: "DEV-0142", Version: 3, Fields: map[string]string{
		"description": "Cold room 2 read 9.1 °C for 35 minutes.", "severity": "minor", "root_cause": "Not recorded.", "action": "None yet.",
	}},
	{ID: "DEV-0150", Version: 1, Fields: map[string]string{"description": "A balance was checked one day late.", "status": "open"}},
}

// qualitySystem is the example system's place on loopback.
type qualitySystem struct {
	net.Listener
	url, token string
}

func listenAsQualitySystem(ctx context.Context) (qualitySystem, error) {
	token := rand.Text()
	if err := os.Setenv(credentialVariable, token); err != nil {
		return qualitySystem{}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return qualitySystem{}, fmt.Errorf("the example quality system: %w", err)
	}
	return qualitySystem{listener, "http://" + listener.Addr().String(), token}, nil
}

// serve starts the system, which takes the keys for its grants from the gateway.
func (q qualitySystem) serve(gatewayURL string) (stop func()) {
	system, faces := qms.New(deviations...), http.NewServeMux()
	faces.Handle("/", system.Handler(q.token))
	faces.Handle("/mcp", system.MCPHandler(q.token, &grant.Checker{KeysURL: gatewayURL + grant.KeysPath, System: "qms"}, true))
	server := &http.Server{Handler: faces, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(q) }() // a failure shows as a failed lookup
	return func() { _ = server.Close() }
}
