package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// expandHelp replaces each help tag of the form @name with its text from longHelp. Kong's own variables
// are all expanded again for every flag, which would double the time that the program takes to start.
func expandHelp(parser *kong.Kong) error {
	expand := func(help *string) {
		if name, found := strings.CutPrefix(*help, "@"); found {
			*help = longHelp[name]
		}
	}
	return kong.Visit(parser.Model, func(part kong.Visitable, next kong.Next) error {
		switch part := part.(type) {
		case *kong.Node:
			expand(&part.Help)
		case *kong.Value:
			expand(&part.Help)
			part.Enum = cmp.Or(longEnums[part.Enum], part.Enum)
		}
		return next(nil)
	})
}

// longEnums has the enum tags whose values the code lists.
var longEnums = map[string]string{
	"@classes": enumOf(slices.Concat(call.Classes, []call.Class{call.Ungated, call.NoPermission})),
	"@causes":  enumOf(call.Causes),
}

func enumOf[T ~string](values []T) (tag string) {
	for _, value := range values {
		tag += "," + string(value)
	}
	return tag[1:]
}

// longHelp has the texts that do not fit on the line of their tag.
var longHelp = map[string]string{
	"accept_restore": "A restore that you know to have happened. " +
		"The held checkpoints of what it lost then give a warning, and no failure.",
	"backup_move":        "First close the store for good, so that restore --move can go on elsewhere with nothing lost. Stop serve first.",
	"checkpoint_channel": "The channels to publish them on, of email, slack, teams and webhook.",
	"checkpoint_dir":     "A folder to publish checkpoints to, which the host's administrators cannot change.",
	"checkpoint_every":   "How often, in h, m or s. The default is 24h, at midnight UTC.",
	"data":               "The folder with the signing key and the SQLite file. The default is ./holdpoint-data.",
	"doctor":             "Check the credentials, clock, database, policy, systems and mail, and change nothing.",
	"eval_file":          "Events, or a whole history with its session object. The default is standard input.",
	"eval_now":           "The time, such as 2027-03-01T09:30:00Z. The default is each event's own, or else the present.",
	"export":             "Write an inspection pack of a record, a session, a period or the whole log.",
	"export_out":         "Where to write the pack; it must be a new file. With no record, session or period, it has the whole log.",
	"import_files":       "JSON Lines, a JSON array, list pages or a saved stream, one session to a file. With none, or -, standard input.",
	"init_system": "A system to put behind the gateway: its name, its MCP URL, and the variable with its bearer token, if it needs one. " +
		"The policy then lists that system's tools.",
	"inspect_baseline": "Print only the YAML to paste under a workflow's baseline key. With --policy, it pins the systems' tools too.",
	"inspect_agents":   "An agent's file, a folder of them, or the id of a live agent (agent_…) or session (sesn_…).",
	"inspect_policy":   "The rules to check the tools against. A finding makes the exit code 1.",
	"listen":           "The address to serve on. The default is 127.0.0.1:8420.",
	"log_format":       "How to write the log on standard error: text or json. The default is text.",
	"log_level":        "The least that is logged: debug, info, warn or error. The default is info.",
	"metrics_listen":   "A second address, for Prometheus metrics and probes. It asks for no credentials. The default is none.",
	"note":             "Sign a review of a call's output, or the receipt for a refused reserved action.",
	"note_as":          "no_issues or issues, for a review of the output. receipt, for a refused reserved action that a person has done.",
	"notices_url":      "Where people reach the console, for the links in notices.",
	"notify_test": "Send a test notice on each channel. Slack, Teams and the webhook are set by HOLDPOINT_SLACK_URL, " +
		"HOLDPOINT_TEAMS_URL, and HOLDPOINT_NOTIFY_URL with HOLDPOINT_NOTIFY_SECRET.",
	"oidc_acr": "Take a login as a signature only if its acr is one of these. " +
		"It stays in force until it is replaced, or ended with the value any.",
	"oidc_amr": "Take a login as a signature only if its amr has one of these, such as mfa. " +
		"It stays in force as --oidc-acr does.",
	"oidc_group":       "What a group's members may do. Someone in no such group has no access.",
	"oidc_claim":       "The claim that lists groups or roles, such as roles or realm_access.roles. The default is groups.",
	"oidc_issuer":      "An OpenID Connect provider at which people sign in. Put the client's secret in HOLDPOINT_OIDC_CLIENT_SECRET.",
	"prices_zone":      "The time zone of a month or a day, such as UTC. There is no default.",
	"public_url":       "Where people reach the console, if not on this machine. Links and passkeys are tied to it.",
	"shutdown_delay":   "How long to go on serving after SIGTERM, unready, so that a load balancer can notice. The default is 0s.",
	"simulate_limits":  "Enforce the platform's rate limits: 1,200 reads and 300 writes a minute. This is the default.",
	"smtp":             "The mail server, as smtp://user@host:587 or smtps://user@host:465. The password is in HOLDPOINT_SMTP_PASSWORD.",
	"smtp_ca":          "The certificates to trust for the mail server, if not the system's.",
	"smtp_ehlo":        "The name by which to greet the mail server. The default is this host's.",
	"smtp_oauth_url":   "A token endpoint, to send mail by OAuth. Put the client's secret in HOLDPOINT_SMTP_OAUTH_SECRET.",
	"smtp_tls":         "required, off, or by default auto: required unless the host is loopback.",
	"tls_cert":         "The certificate chain, in PEM, with which to speak TLS.",
	"token_overlap":    "How long the old secret goes on working, such as 30m or 7d. The default is 24h, and 0 ends it at once.",
	"token_role":       "Such as application for the proxy, connector for the gateway, executor or auditor. No token can sign.",
	"token_workflow":   "The one workflow whose sessions it reaches. The default is all.",
	"trust_checkpoint": "Compare with the checkpoints in this file, or in the .txt files of this folder.",
	"trust_key":        "Trust only this public key, or the first in this file, and the keys that it was rotated to.",
	"user_role":        "Roles that the policy names as approvers, or admin, or auditor. The default is reviewer.",
	"zone":             "The time zone of a month or a day, such as UTC or Europe/Dublin. There is no default.",
	"platform": "Where the platform runs: anthropic, aws or google-cloud. " +
		"The default is anthropic, which is also for a self-hosted one.",
	"workspace": "The workspace to work in, on a cloud or with a key that spans several. " +
		"The default is in the cloud's own variable, or ANTHROPIC_WORKSPACE_ID.",
}
