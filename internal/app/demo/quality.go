package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/examples/worker"
)

// systems is the part of the policy that has to wait for the quality system's address.
const systems = `systems:
  - name: qms
    lookup: %s/api/deviations/{id}
    version: answer.version
    values: answer.fields
`

// startQualitySystem serves the pilot's deviation on loopback, and returns the tool that writes to it.
func startQualitySystem(ctx context.Context) (tool worker.AmendDeviation, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return tool, nil, fmt.Errorf("the example quality system: %w", err)
	}
	tool = worker.AmendDeviation{URL: "http://" + listener.Addr().String(), Token: rand.Text()}
	system := qms.New(qms.Record{ID: "DEV-0142", Version: 3, Fields: map[string]string{
		"description": "Cold room 2 read 9.1 °C for 35 minutes.",
		"severity":    "minor",
		"root_cause":  "Not recorded.",
		"action":      "None yet.",
	}})
	server := &http.Server{Handler: system.Handler(tool.Token), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // a failure shows as a failed lookup
	return tool, func() { _ = server.Close() }, nil
}
