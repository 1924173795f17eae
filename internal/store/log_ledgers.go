package store

import "github.com/holdpoint/holdpoint/internal/ledger/call"

// These bound the sessions that the writer keeps in memory between transactions, and their agents' configurations.
const maxLedgers, maxAgentBytes = 2000, 16 << 20

// trimLedgers runs at the end of a transaction, with the ledgers that it has used.
func (w *writer) trimLedgers(used map[string]*call.Ledger) {
	if len(w.ledgers) > maxLedgers {
		w.ledgers = used
	}
	agentBytes := 0
	for _, l := range w.ledgers {
		agentBytes += l.AgentBytes()
		if agentBytes > maxAgentBytes && l.AgentBytes() > 0 {
			l.ForgetAgents()
		}
	}
}
