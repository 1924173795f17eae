package wire

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseWebhook returns a webhook's type and the session that it is about, if it is about one.
func ParseWebhook(body []byte) (kind, session string) {
	data := as[map[string]jsontext.Value](as[map[string]jsontext.Value](body)["data"])
	kind = text(data["type"])
	if strings.HasPrefix(kind, "session.") {
		session = cmp.Or(id(data["session_id"]), id(data["id"]))
	}
	return kind, session
}
