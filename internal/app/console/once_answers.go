package console

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/store"
)

// answer is what came of a form: a response, or a refusal. It has neither while the act is under way.
type answer struct {
	Status  int         `json:",omitzero"`
	Headers http.Header `json:",omitzero"`
	Body    []byte      `json:",omitzero"`
	Refusal *problem    `json:",omitzero"`
	Kept    time.Time   `json:",omitzero"` // zero unless it is read from the store
}

// Answers are in the store, since a copy of a form may reach another replica. One can hold a
// one-time link or a sign-in, so each is sealed under its form, which only the browser has.
const sealedAnswers store.Notes[[]byte] = "answer" // by the day, and a digest of the key that opens it

const (
	answerLife = 24 * time.Hour // at least; the first form after the next midnight removes it
	answerWait = time.Minute
)

var errNoAnswer = problem{http.StatusInternalServerError, "This form was sent before",
	"Holdpoint does not know yet what came of it. Check on this page before you send it again."}

// answerPlace is where one answer is kept.
type answerPlace struct {
	store *store.Store
	id    string
	seal  cipher.AEAD
}

// ownPlace returns the place that only someone who knows all of parts can find and open.
func ownPlace(s *store.Store, parts ...string) answerPlace {
	key := sha256.Sum256(fmt.Appendf(nil, "holdpoint/answer/v1\n%q", parts))
	block, _ := aes.NewCipher(key[:])              // the key has a valid length
	seal, _ := cipher.NewGCMWithRandomNonce(block) // and the block is AES
	return answerPlace{s, wire.Digest(key[:]), seal}
}

// strangerPlace is one of 256 a day, which people who are not signed in share, and so cannot fill the store.
func strangerPlace(s *store.Store, parts ...string) answerPlace {
	p := ownPlace(s, parts...)
	p.id = p.id[len(p.id)-2:]
	return p
}

func dayOf(t time.Time) string { return t.UTC().Format("20060102/") }

// ids are those under which the answer can be: today's and yesterday's.
func (p answerPlace) ids() []string {
	now := p.store.Now()
	return []string{dayOf(now) + p.id, dayOf(now.Add(-answerLife)) + p.id}
}

// open returns nil for no answer, and for that of another form.
func (p answerPlace) open(sealed *[]byte) *answer {
	if sealed == nil {
		return nil
	}
	var a answer
	plain, err := p.seal.Open(nil, nil, *sealed, nil)
	if err != nil || json.Unmarshal(plain, &a) != nil {
		return nil
	}
	return &a
}

func (p answerPlace) put(tx *store.Tx, a answer) error {
	a.Kept = tx.Now()
	plain, err := json.Marshal(a, rawjson.Lenient)
	sealedAnswers.Put(tx, p.ids()[0], p.seal.Seal(nil, nil, plain, nil))
	sealedAnswers.DeleteBefore(tx, dayOf(tx.Now().Add(-answerLife)))
	return err
}

// claim reports whether the form is the first of its copies. A crash after it leaves them all
// without an answer, and the act is never done twice.
func (p answerPlace) claim() (first bool, err error) {
	err = p.store.Update(func(tx *store.Tx) error {
		first = false
		for _, id := range p.ids() {
			if p.open(sealedAnswers.In(tx, id)) != nil {
				return nil
			}
		}
		first = true
		return p.put(tx, answer{})
	})
	return first, err
}

func (p answerPlace) keep(a answer) error {
	return p.store.Update(func(tx *store.Tx) error { return p.put(tx, a) })
}

// find returns store.ErrNotFound if the form has not been sent.
func (p answerPlace) find(ctx context.Context) (answer, error) {
	for _, id := range p.ids() {
		sealed, err := sealedAnswers.Get(ctx, p.store.Reader, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return answer{}, err
		}
		if a := p.open(sealed); a != nil {
			return *a, nil
		}
	}
	return answer{}, store.ErrNotFound
}

// await returns the answer to the first copy of the form, once it has one.
func (p answerPlace) await(ctx context.Context) (answer, error) {
	for deadline := time.Now().Add(answerWait); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		a, err := p.find(ctx)
		if errors.Is(err, store.ErrNotFound) { // another stranger has taken the place
			break
		}
		if err != nil || a.Status != 0 || a.Refusal != nil {
			return a, err
		}
	}
	return answer{}, errNoAnswer
}
