package platform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// Why a response did not come whole.
var (
	errStalled  = errors.New("the platform sent nothing")
	errCutShort = errors.New("the platform's answer was cut short")
)

// request is a call of the SDK, with the options that hand its response over.
type request func(context.Context, ...option.RequestOption) error

// body is a response's body. It may take any time to arrive, and fails only if it stalls. The time
// between two calls of Read does not count.
type body struct {
	source   io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	patience time.Duration
	stall    *time.Timer
}

// open makes one request, and returns once its response has begun. The caller closes the body.
func (c *Client) open(ctx context.Context, do request) (io.ReadCloser, error) {
	b := &body{source: http.NoBody, patience: cmp.Or(c.patience, readTimeout)}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	b.stall = time.AfterFunc(b.patience, func() { b.cancel(fmt.Errorf("%w for %s", errStalled, b.patience)) })
	var response *http.Response // which a refusal has too
	err := do(b.ctx, option.WithResponseBodyInto(&response))
	b.stall.Stop()
	if response != nil {
		b.source = response.Body
	}
	if err := cmp.Or(c.confinement.check(ctx, response), b.explain(fromSDK(err))); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *body) Read(p []byte) (int, error) {
	b.stall.Reset(b.patience)
	n, err := b.source.Read(p)
	b.stall.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(fmt.Errorf("%w: %w", errCutShort, err))
	}
	return n, err
}

// explain returns the stall in place of the error that it has caused.
func (b *body) explain(err error) error {
	if cause := context.Cause(b.ctx); err != nil && errors.Is(cause, errStalled) {
		return cause
	}
	return err
}

func (b *body) Close() error {
	defer b.cancel(nil)
	return b.source.Close()
}

// fetch makes one request and returns the whole of the response's body.
func (c *Client) fetch(ctx context.Context, do request) ([]byte, error) {
	body, err := c.open(ctx, do)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(&roomReader{ctx: ctx, source: body})
}
