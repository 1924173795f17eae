package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// exchange is one request of an application, on its way through.
type exchange struct {
	*Proxy
	ctx      context.Context
	w        http.ResponseWriter
	in       *http.Request
	route    route
	token    string
	workflow string // that of the token; empty if it reaches every session

	query    string
	stream   io.Reader // the body as it comes; nil if there is none
	body     []byte    // the body as it came, if the route reads it whole
	reserved int64     // of the proxy's room

	policy   *policy.Policy // nil for a read
	session  *call.Session  // the one in the path, if the exchange has needed it
	snapshot wire.Snapshot  // its object, if the exchange has read that from the platform

	// A route's check fills these in.
	request      gate.Request
	changedBody  []byte                            // to send in place of body; nil for no change
	editResponse func(body []byte) ([]byte, error) // of a read that succeeds
	learn        learner                           // from the answer to a write that succeeds
}

func (x *exchange) isRead() bool {
	return x.in.Method == http.MethodGet || x.in.Method == http.MethodHead
}

// run checks the request and forwards it. A refusal is on record by the time that it is returned.
func (x *exchange) run() (response *http.Response, err error) {
	x.request.Action, x.request.Method = x.route.action, fmt.Sprintf("%.20s", x.in.Method)
	x.request.Path, _ = prose.MaskedStart(x.in.URL.EscapedPath(), maxPath)
	if x.isRead() || x.route.handling == unmetered {
		response, err = x.runRead()
	} else {
		response, err = x.runWrite()
	}
	err = asRefusal(err)
	if why, refused := errors.AsType[refusal](err); refused {
		if err := x.object(why, false); err != nil {
			x.Logger.Error("a refusal at the proxy was not recorded", "error", err)
		}
	}
	return response, err
}

// check makes the checks that every route has, and then the route's own.
func (x *exchange) check() error {
	if err := x.checkReach(); err != nil || x.route.check == nil {
		return err
	}
	return x.route.check(x)
}

// whileObserving returns what is left of a check's error while Holdpoint only observes, and what it would have refused.
func whileObserving(err error) (objection string, _ error) {
	why, refused := errors.AsType[refusal](err)
	switch {
	case refused && why.evenObserving:
		return "", err
	case refused:
		return why.message, nil
	}
	return "", nil // the request is no worse off than without the proxy
}

func (x *exchange) runRead() (*http.Response, error) {
	err := x.check()
	if err != nil || x.editResponse != nil {
		err = x.waiveIfObserving(err)
	}
	if err != nil {
		return nil, err
	}
	if x.route.handling != unmetered {
		if err := x.awaitSlot(x.ctx, true); err != nil {
			return nil, err
		}
	}
	response, err := x.forward(x.ctx, x.asItCame())
	if err != nil || x.editResponse == nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	body, err := readAnswer(response)
	if err == nil {
		body, err = x.editResponse(body)
	}
	if err != nil {
		return nil, err
	}
	platform.SetBody(response, body)
	return response, nil
}

// waiveIfObserving undoes what a check has made of a read, if Holdpoint is only observing.
func (x *exchange) waiveIfObserving(checked error) error {
	state, err := x.Store.Service(x.ctx)
	if err != nil {
		return err
	}
	if !state.Observing {
		return checked
	}
	if x.route.handling != unmetered { // whose one edit is no restriction
		x.editResponse = nil
	}
	objection, err := whileObserving(checked)
	if objection == "" {
		return err
	}
	return x.object(refusal{message: objection}, true)
}

func (x *exchange) runWrite() (*http.Response, error) {
	state, err := x.Store.Service(x.ctx)
	if err != nil {
		return nil, err
	}
	x.policy, err = policies.InForce(x.ctx, x.Store, state)
	if err != nil {
		return nil, err
	}
	x.request.Policy, x.request.Observing = x.policy.Version(), state.Observing
	x.request.Session, x.request.Vault = x.in.PathValue("session"), x.in.PathValue("vault")
	if x.route.handling == checkedWrite {
		if err := x.readBody(); err != nil {
			return nil, err
		}
	}

	err = x.readRequester()
	if err == nil || state.Observing { // the check also says what is to be recorded
		err = errors.Join(x.check(), err)
	}
	if state.Observing {
		x.changedBody = nil
		x.request.Objection, err = whileObserving(err)
	}
	if err != nil {
		return nil, err
	}
	outgoing := x.asItCame()
	if x.changedBody != nil {
		outgoing.Body, outgoing.Length = bytes.NewReader(x.changedBody), int64(len(x.changedBody))
	}
	return x.write(x.request, outgoing, x.learn)
}
