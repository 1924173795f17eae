package service

// NoticeOutcome is how a notice left the outbox.
type NoticeOutcome string

// The outcomes.
const (
	NoticeSent    NoticeOutcome = "sent"    // the server took it, which does not show that anyone read it
	NoticeFailed  NoticeOutcome = "failed"  // it is not tried again
	NoticeDropped NoticeOutcome = "dropped" // it was tried, and then ceased to be true
)

// Notice records what became of a message to people. It never holds a URL or a server's own words.
type Notice struct {
	Channel string        `json:"channel"`
	To      string        `json:"to,omitzero"` // for e-mail: a user name, or "(fallback)"
	Topic   string        `json:"topic"`
	Count   int           `json:"count"`
	Entries []int64       `json:"entries"` // the first of those that it tells of
	Tries   int           `json:"tries"`
	Outcome NoticeOutcome `json:"outcome"`
	Cause   string        `json:"cause,omitzero"` // of a failure
}
