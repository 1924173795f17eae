package console

import (
	"context"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func (c *console) interrupt(v *visit) error {
	id := v.PathValue("session")
	if err := c.Instruct(v.Context(), v.account.User, id, ""); err != nil {
		return err
	}
	return v.done(sessionPath(id), "The platform took your interrupt.", "The agent goes on when it gets a message.")
}

func (c *console) message(v *visit) error {
	id, message := v.PathValue("session"), v.typed("message")
	if message == "" { // which Instruct would take for an interrupt
		return problem{http.StatusBadRequest, "No message", "Write a message."}
	}
	if err := c.Instruct(v.Context(), v.account.User, id, message); err != nil {
		return err
	}
	return v.done(sessionPath(id), "The platform took your message.", "Someone else must now approve this session's calls.")
}

// interruptWords says who sent the interrupt that closed a call. It is empty if nobody did through Holdpoint.
func interruptWords(ctx context.Context, r store.Reader, state *service.State, c *call.Call) (string, error) {
	i, err := dossier.InterruptOf(ctx, r, c)
	switch {
	case err != nil || i == nil:
		return "", err
	case i.Stop != 0:
		return " Holdpoint interrupted the session for an emergency stop.", nil
	}
	return " " + nameOf(state, i.By) + " (" + i.By + ") interrupted the session.", nil
}
