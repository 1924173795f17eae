package simulator

import "slices"

// secretNames are the members of credentials and resources that the API takes and never returns.
var secretNames = []string{"token", "access_token", "refresh_token", "client_secret", "secret_value", "authorization_token"}

// withoutSecrets returns a copy of decoded JSON with no secret at any depth.
func withoutSecrets(v any) any {
	switch v := v.(type) {
	case object:
		shown := object{}
		for name, value := range v {
			if !slices.Contains(secretNames, name) {
				shown[name] = withoutSecrets(value)
			}
		}
		return shown
	case []any:
		shown := make([]any, len(v))
		for i, value := range v {
			shown[i] = withoutSecrets(value)
		}
		return shown
	}
	return v
}
