package service

import "time"

// SignatureWords say what a signature means. Everyone accepts them before or with their first
// signature. If they change, everyone accepts them again.
const SignatureWords = "My electronic signature here binds me as my handwritten signature does. " +
	"I am accountable for what is signed under my name. " +
	"I will let nobody else use my credentials, and will report at once any that are lost or misused."

// Acceptance is a person's acceptance of what their signature means.
type Acceptance struct {
	Words string    `json:"words"`
	Time  time.Time `json:"time"`
}

// ToAccept returns the words that the holder's next signature accepts, or nothing if they have accepted them.
func (a *Account) ToAccept() string {
	if a == nil || a.Accepted.Words == SignatureWords {
		return ""
	}
	return SignatureWords
}

// Accept has the holder accept what a signature means, and returns that change in words.
func (a *Account) Accept(now time.Time) (change string) {
	a.Accepted = Acceptance{SignatureWords, now}
	return "accepted “" + SignatureWords + "” as what a signature means"
}
