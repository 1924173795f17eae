package main

import (
	"context"
	"strings"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// platformFlags belong to every command that reaches the platform.
type platformFlags struct {
	Platform  string `env:"HOLDPOINT_PLATFORM" placeholder:"NAME" help:"@platform"`
	Workspace string `placeholder:"ID" help:"@workspace"`
}

func (f platformFlags) choice() platform.Choice { return platform.Choice(f) }

// connect returns a client with the workspace's own credentials. It refuses a shell that was set up
// for an application behind the proxy.
func (f platformFlags) connect(ctx context.Context) (*platform.Client, error) {
	for _, variable := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		key, _ := secret.FromEnv(variable) // Connect reports a fault
		if f.choice().Place() == platform.Anthropic && identity.IsToken(strings.TrimSpace(key)) {
			return nil, platform.CredentialError{
				Cause: variable + " holds a Holdpoint token, which is for an application",
				Remedy: "this command needs the workspace key, and an ANTHROPIC_BASE_URL that is not the proxy's. " +
					"Run it in another shell, or set both again",
			}
		}
	}
	return platform.Connect(ctx, f.choice())
}
