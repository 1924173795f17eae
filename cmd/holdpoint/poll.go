package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/view/feed"
)

const pollEvery = 500 * time.Millisecond

// nextPoll is when to read again.
type nextPoll int

const (
	atOnce nextPoll = iota
	afterAPause
	never
)

// poll reads, and uses what it has read, until it is told to stop or Ctrl-C is pressed. Once a read
// has succeeded, it outlasts a server or a database that is away.
func poll[T any](ctx context.Context, read func() (T, error), use func(T) (nextPoll, error)) error {
	var reached, failing bool
	for {
		got, err := read()
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Ctrl-C is the usual way out
		case err != nil && reached && mayPass(err):
			if !failing {
				say("%v; trying again", err)
			}
			failing = true
			clock.Sleep(ctx, pollEvery)
			continue
		case err != nil:
			return err
		}
		reached, failing = true, false
		next, err := use(got)
		if err != nil || next == never {
			return err
		}
		if next == afterAPause {
			clock.Sleep(ctx, pollEvery)
		}
	}
}

func mayPass(err error) bool {
	status := client.StatusOf(err)
	noRefusal := status == 0 || status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
	return noRefusal && !errors.Is(err, feed.ErrOtherLog)
}
