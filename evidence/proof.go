package evidence

// Method is the way in which a signer proved who they are, afresh for one statement.
type Method string

// The methods.
const (
	Password Method = "password"
	OIDC     Method = "oidc"
	Passkey  Method = "passkey"
)

// Proof is what was checked before a signature was taken. It never holds a secret.
type Proof struct {
	Method Method `json:"method"`
}
