package platform

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Error is the platform's refusal of a request.
type Error struct {
	Status     int
	Message    string
	RetryAfter time.Duration
}

func (e Error) Error() string {
	return fmt.Sprintf("the platform answered %d: %s", e.Status, e.Message)
}

// Final reports whether the platform objects to this request itself, so that repeating it is
// unlikely to help.
func (e Error) Final() bool {
	switch e.Status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return false
	}
	return e.Status >= 400 && e.Status < 500
}

// Failure returns the Error in err. Its Status is 0 if the platform gave no answer.
func Failure(err error) Error {
	e, _ := errors.AsType[Error](err)
	return e
}

// fromSDK turns the SDK's error for a refusal into an Error.
func fromSDK(err error) error {
	api, ok := errors.AsType[*anthropic.Error](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return credentialErrorIn(err)
	}
	var body struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
		Message string `json:"message"` // as AWS's gateway puts it
	}
	_ = json.Unmarshal([]byte(api.RawJSON()), &body, rawjson.Lenient) // a proxy's page has no message
	message := cmp.Or(body.Error.Message, body.Message, http.StatusText(api.StatusCode))
	e := Error{Status: api.StatusCode, Message: fmt.Sprintf("%.300s", hider(cmp.Or(api.Response.Request, api.Request)).Replace(message))}
	if e.Status == http.StatusTooManyRequests {
		seconds, _ := strconv.ParseFloat(api.Response.Header.Get("Retry-After"), 64)
		// A spend cap can name a wait of weeks, and be raised in a minute.
		e.RetryAfter = time.Duration(min(max(seconds, 1), 300) * float64(time.Second))
	}
	return e
}
