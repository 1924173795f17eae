package simulator

import (
	"fmt"
	"net/http"
	"time"
)

// An apiError is an error as the API reports it.
type apiError struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (e *apiError) Error() string { return e.message }

var errWrongKey = &apiError{status: http.StatusUnauthorized, message: "invalid API key"}

func invalid(format string, args ...any) error {
	return &apiError{status: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

func conflict(format string, args ...any) error {
	return &apiError{status: http.StatusConflict, message: fmt.Sprintf(format, args...)}
}

func notFound(what, id string) error {
	return &apiError{status: http.StatusNotFound, message: fmt.Sprintf("no %s %q", what, id)}
}

var errorTypes = map[int]string{
	401: "authentication_error",
	402: "billing_error",
	403: "permission_error",
	404: "not_found_error",
	409: "conflict_error",
	413: "request_too_large",
	429: "rate_limit_error",
	504: "timeout_error",
	529: "overloaded_error",
}

func (e *apiError) body(requestID string) []byte {
	kind, named := errorTypes[e.status]
	if !named {
		kind = "invalid_request_error"
		if e.status >= http.StatusInternalServerError {
			kind = "api_error"
		}
	}
	detail := fields{}.text("type", kind).text("message", e.message).object()
	return fields{}.text("type", "error").raw("error", detail).text("request_id", requestID).object()
}
