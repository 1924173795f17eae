package identity

import (
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// ErrSittingOver is returned for a password without a user name, outside a sitting. It is no failed attempt.
const ErrSittingOver Refusal = "this signature needs your user name as well as your password"

// sitting is a run of signatures by one person at one desk. It begins with a full signature, which a
// sign-in is not. The later ones need only the password. An account has at most one sitting.
type sitting struct {
	Desk  string    `json:"desk"`  // its id
	First int64     `json:"first"` // the entry of the latest full signature
	Last  time.Time `json:"last"`  // when it last had a signature
}

// Desk is where a person signs.
type Desk struct {
	SignIn  string        // the secret
	Browser string        // how it describes itself, so that a sign-in which is copied to another has no sitting
	Pause   time.Duration // without a signature, after which a sitting is over; 0 if there are no sittings
}

func (d Desk) id() string { return digest(d.SignIn + " " + d.Browser) }

// sittingAt returns the entry of the full signature that a sitting at d rests on, or 0 if there is no sitting.
func (c *credentials) sittingAt(d Desk, now time.Time) int64 {
	if c.Sitting == nil || c.Sitting.Desk != d.id() || now.Sub(c.Sitting.Last).Abs() >= d.Pause {
		return 0
	}
	return c.Sitting.First
}

// InSitting reports whether a user's next signature at d can do without their name.
func (s *Service) InSitting(ctx context.Context, r store.Reader, user string, d Desk) (bool, error) {
	stored, err := credentialNotes.Get(ctx, r, user)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && stored.sittingAt(d, s.store.Now()) != 0, err
}

// AuthenticateInSitting is Authenticate for a password alone. It returns the proof for the signature,
// which names the full one that it follows.
func (s *Service) AuthenticateInSitting(ctx context.Context, user string, d Desk, password string) (evidence.Proof, error) {
	proof := evidence.Proof{Method: evidence.Password}
	sits, err := s.InSitting(ctx, s.store.Reader, user, d)
	if err != nil {
		return proof, err
	}
	if !sits {
		return proof, ErrSittingOver
	}
	err = s.attempt(ctx, s.signers, user, password, service.SigningFailed, func(k *keyring) { proof.Sitting = k.sittingAt(d, k.tx.Now()) })
	if err == nil && proof.Sitting == 0 { // it ended while the password was checked
		err = ErrSittingOver
	}
	return proof, err
}

// Sat notes a signature that was made at d. A full one begins a sitting there, and so ends any other.
func (s *Service) Sat(d Desk, signature evidence.Signature) error {
	return s.edit(signature.User, func(k *keyring) error {
		signedIn := passNotes.In(k.tx, digest(d.SignIn))
		switch {
		case signedIn == nil || signature.Time.Before(signedIn.Issued): // a form from an earlier sign-in was sent again
			return nil
		case signature.Sitting == 0:
			k.Sitting = &sitting{Desk: d.id(), First: signature.Seq, Last: signature.Time}
		case k.Sitting != nil && k.Sitting.Desk == d.id():
			k.Sitting.Last = signature.Time
		}
		return nil
	})
}
