package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// roleFlag belongs to every command that signs.
type roleFlag struct {
	Role string `placeholder:"ROLE" help:"The role to sign in, if more than one of yours would do."`
}

// passwordTries is fewer than lock an account.
const passwordTries = 3

// sign takes a person through one signature, and prints it. The query names the draft's subject.
// present shows them that subject, once it is known that they may sign.
func sign(ctx context.Context, server *client.Client, draft api.Draft, query url.Values, present func()) error {
	query.Set("act", string(draft.Act))
	authority, err := client.Get[api.Authority](ctx, server, "/authority", query)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(authority.Choices, func(c api.Choice) bool { return c.Decision == draft.Decision })
	if i < 0 {
		return errors.New(cmp.Or(authority.NoSigning, authority.NoApprove, "You cannot sign this."))
	}
	draft.Role = cmp.Or(draft.Role, authority.Roles[0])
	if !slices.Contains(authority.Roles, draft.Role) {
		return fmt.Errorf("you can sign this as %s, not as %s", strings.Join(authority.Roles, " or "), draft.Role)
	}

	present()
	for _, headline := range authority.Headlines {
		fact("Headline", headline)
	}
	fact("Meaning", authority.Choices[i].Meaning)
	fact("Your role", draft.Role)
	if authority.Accepts != "" {
		say("\nWith this signature you also accept, once: %s", authority.Accepts)
	}
	if reasons := authority.Choices[i].Reasons; len(reasons) > 0 {
		say("\nType out one of the policy's reasons, or your own:")
		for _, reason := range reasons {
			say("  %s", visible.Line(reason))
		}
	}
	say("\nYour user name and password make this your electronic signature. Ctrl-C signs nothing.\n")
	draft.Reason, err = ask(ctx, "Reason")
	if err != nil {
		return err
	}
	var prepared api.Prepared
	if err := server.Do(ctx, http.MethodPost, "/statements", draft, &prepared); err != nil {
		return err
	}
	say("Signing as %s, %s: %s.", prepared.Statement.Name, prepared.Statement.Role, prepared.Statement.Meaning)
	return authenticate(ctx, server, prepared)
}

// authenticate asks for both components of the signature, and prints the signature.
func authenticate(ctx context.Context, server *client.Client, prepared api.Prepared) (err error) {
	signing := api.Signing{Encoded: prepared.Encoded}
	signing.User, err = ask(ctx, "User name")
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		signing.Password, err = askPassword(ctx)
		if err != nil {
			return err
		}
		var signature evidence.Signature
		err := server.Do(ctx, http.MethodPost, "/signatures", signing, &signature)
		problem, answered := errors.AsType[*client.Problem](err)
		switch {
		case err == nil:
			show("%s\nReason: %s\nEntry %d, statement %s", signature, visible.Joined(signature.Reason), signature.Seq, signature.Digest)
			return nil
		case !answered || problem.Status >= http.StatusInternalServerError:
			return fmt.Errorf("it is not known whether the signature was recorded, so look before you sign again: %w", err)
		case problem.Type != api.WrongPassword || try == passwordTries || !onTerminal():
			return err
		}
		say("The password is wrong. Try again.")
	}
}
