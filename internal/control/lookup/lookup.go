// Package lookup asks a system for one of its records, at a URL that the policy names.
package lookup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// Limits on one lookup.
const (
	Timeout   = 5 * time.Second
	MaxAnswer = 256 << 10
)

var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	// The limit is per host, so a system that hangs holds up no other.
	Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxConnsPerHost: 16, IdleConnTimeout: time.Minute},
}

// Fetch returns the body of a 200 answer to a GET of address, with the bearer token in the
// variable tokenEnv if that is not empty. Neither the body nor the error holds the token.
func Fetch(ctx context.Context, address, tokenEnv string) ([]byte, error) {
	token := strings.TrimSpace(os.Getenv(tokenEnv))
	if tokenEnv != "" && token == "" {
		return nil, fmt.Errorf("%s is not set", tokenEnv)
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	answer, err := get(ctx, address, token)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the system did not answer within %s", Timeout)
	case err != nil: // it can quote a malformed answer
		return nil, fmt.Errorf("%.300s", masked([]byte(err.Error()), token))
	}
	return masked(answer, token), nil
}

func masked(text []byte, token string) []byte {
	if token == "" {
		return text
	}
	escaped := strings.ReplaceAll(token, "/", `\/`) // as some JSON writers spell it
	text = bytes.ReplaceAll(text, []byte(escaped), []byte("***"))
	return bytes.ReplaceAll(text, []byte(token), []byte("***"))
}

func get(ctx context.Context, address, token string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the system answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, MaxAnswer+1))
	if len(answer) > MaxAnswer {
		return nil, fmt.Errorf("the answer is larger than %d KiB", MaxAnswer>>10)
	}
	return answer, err
}
