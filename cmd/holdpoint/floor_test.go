package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// floor is the least that any durable responder does: for each ask on a stream, one synced append
// to a file and one send, through the same SDK. Its arguments are the file and the sessions.
func floor() {
	ctx, client := context.Background(), platform.New()
	file, err := os.Create(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	answer := func(session string, e wire.Event) error {
		if _, err := fmt.Fprintf(file, "%s\n", e.Raw); err != nil {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
		_, err := client.Confirm(ctx, session, []wire.Answer{{Call: e.ID, Result: wire.Allow}})
		return err
	}
	for _, session := range os.Args[2:] {
		stream, err := client.Stream(ctx, session)
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			log.Fatal(stream.Each(nil, func(events []wire.Event) (err error) {
				for _, e := range events {
					if e.Call != nil && err == nil {
						err = answer(session, e)
					}
				}
				return err
			}))
		}()
	}
	select {}
}

// bareProxy is the least that any proxy does: it swaps the key, and forwards. Its argument is the address to listen on.
func bareProxy() {
	target, err := url.Parse(os.Getenv("ANTHROPIC_BASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	key := os.Getenv("ANTHROPIC_API_KEY")
	log.Fatal(http.ListenAndServe(os.Args[1], &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Set("X-Api-Key", key)
	}}))
}

// bareGateway is the least that any gateway with a log does: for each request, one synced append and one send.
// Its arguments are the address to listen on, the system's URL and the file.
func bareGateway() {
	target, err := url.Parse(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	file, err := os.Create(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(os.Args[1], &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		_, err := fmt.Fprintln(file, r.In.URL, r.In.ContentLength)
		if err := errors.Join(err, file.Sync()); err != nil {
			log.Fatal(err)
		}
	}}))
}
