package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
)

// notifyFlags belong to the commands that send notices. Secrets are not among them, since other
// users of the host can read a command line.
type notifyFlags struct {
	SMTP     string `name:"smtp" env:"HOLDPOINT_SMTP" placeholder:"URL" help:"@smtp"`
	SMTPTLS  string `name:"smtp-tls" env:"HOLDPOINT_SMTP_TLS" enum:"auto,required,off" default:"auto" placeholder:"MODE" help:"@smtp_tls"`
	SMTPCA   string `name:"smtp-ca" env:"HOLDPOINT_SMTP_CA" placeholder:"FILE" help:"@smtp_ca"`
	SMTPEHLO string `name:"smtp-ehlo" env:"HOLDPOINT_SMTP_EHLO" placeholder:"NAME" help:"@smtp_ehlo"`

	SMTPOAuth oauthFlags `embed:"" prefix:"smtp-oauth-" envprefix:"HOLDPOINT_SMTP_OAUTH_"`

	MailFrom     string `env:"HOLDPOINT_MAIL_FROM" placeholder:"ADDRESS" help:"The sender of e-mail."`
	MailFallback string `env:"HOLDPOINT_MAIL_FALLBACK" placeholder:"ADDRESS" help:"Who is told when e-mail reaches nobody who can act."`
}

type oauthFlags struct {
	URL      string `env:"URL" placeholder:"URL" help:"@smtp_oauth_url"`
	ClientID string `env:"CLIENT_ID" placeholder:"ID" help:"Holdpoint's client id there."`
	Scope    string `env:"SCOPE" placeholder:"SCOPE" help:"The token's scope. The default is that of Microsoft 365."`
}

// channels returns the channels that the flags and the environment set up.
func (f notifyFlags) channels() (channels []notify.Channel, err error) {
	read := func(name string) string {
		value, failed := secret.FromEnv(name)
		err = errors.Join(err, failed)
		return value
	}
	mailSecrets := read("HOLDPOINT_SMTP_PASSWORD") + read("HOLDPOINT_SMTP_OAUTH_SECRET")
	slack, teams := read("HOLDPOINT_SLACK_URL"), read("HOLDPOINT_TEAMS_URL")
	hook, secret := read("HOLDPOINT_NOTIFY_URL"), read("HOLDPOINT_NOTIFY_SECRET")
	if err != nil {
		return nil, err
	}
	add := func(settings string, channel notify.Channel, failed error) {
		channels = append(channels, channel)
		if failed != nil && err == nil {
			err = fmt.Errorf("notices by %s: %w", settings, failed)
		}
	}
	if f.SMTP+f.SMTPCA+f.SMTPEHLO+f.MailFrom+f.MailFallback+mailSecrets != "" || f.SMTPOAuth != (oauthFlags{}) {
		channel, failed := f.email()
		add("e-mail (--smtp, --mail-from, --mail-fallback)", channel, failed)
	}
	if slack != "" {
		channel, failed := notify.Slack(slack)
		add("Slack (HOLDPOINT_SLACK_URL)", channel, failed)
	}
	if teams != "" {
		channel, failed := notify.Teams(teams)
		add("Teams (HOLDPOINT_TEAMS_URL)", channel, failed)
	}
	if hook != "" || secret != "" {
		channel, failed := notify.Webhook(hook, secret)
		add("webhook (HOLDPOINT_NOTIFY_URL, HOLDPOINT_NOTIFY_SECRET)", channel, failed)
	}
	if err != nil {
		return nil, err
	}
	return channels, nil
}

func (f notifyFlags) email() (_ notify.Channel, err error) {
	config := notify.SMTP{
		URL: f.SMTP, TLS: f.SMTPTLS, EHLO: f.SMTPEHLO, From: f.MailFrom, Fallback: f.MailFallback,
		OAuth: notify.OAuth{URL: f.SMTPOAuth.URL, ClientID: f.SMTPOAuth.ClientID, Scope: f.SMTPOAuth.Scope},
	}
	config.Password, err = secret.FromEnv("HOLDPOINT_SMTP_PASSWORD")
	if err != nil {
		return notify.Channel{}, err
	}
	config.OAuth.Secret, err = secret.FromEnv("HOLDPOINT_SMTP_OAUTH_SECRET")
	if err != nil {
		return notify.Channel{}, err
	}
	if f.SMTPCA != "" {
		config.CA, err = os.ReadFile(f.SMTPCA)
		if err != nil {
			return notify.Channel{}, err
		}
	}
	return notify.Email(config)
}

// linkFlags belong to the commands that send notices and serve no console.
type linkFlags struct {
	notifyFlags `group:"Notices"`

	PublicURL string `env:"HOLDPOINT_PUBLIC_URL" group:"Notices" placeholder:"URL" help:"@notices_url"`
}

// consoleURL returns the flag's value or, without one, last.
func (f linkFlags) consoleURL(last string) (string, error) {
	link := strings.TrimRight(cmp.Or(f.PublicURL, last), "/")
	u, err := url.Parse(link)
	isOrigin := err == nil && u.Host != "" && (link == "http://"+u.Host || link == "https://"+u.Host)
	if !isOrigin {
		return "", errors.New("notices link to the console, so they need a --public-url such as https://holdpoint.example.org")
	}
	return link, nil
}

// noticesTimeout keeps a dead channel from holding up a command that runs from cron.
const noticesTimeout = time.Minute

// noticeSender returns the function that sends the notices of s once. Its links lead to where the console
// was last served, unless the flag says otherwise.
func (f linkFlags) noticeSender(ctx context.Context, s *store.Store, channels []notify.Channel, log *slog.Logger) (func() error, error) {
	last, err := server.LastURL(ctx, s)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	link, err := f.consoleURL(last)
	if err != nil && len(channels) > 0 {
		return nil, err
	}
	return func() error {
		ctx, cancel := context.WithTimeout(ctx, noticesTimeout)
		defer cancel()
		return notify.New(s, channels, link, log).Pass(ctx)
	}, nil
}

type notifyCommand struct {
	Test notifyTestCommand `cmd:"" help:"@notify_test"`
}

type notifyTestCommand struct {
	linkFlags
	To string `placeholder:"ADDRESS" help:"Where the test e-mail goes. The default is the fallback address."`
}

func (c *notifyTestCommand) Run(ctx context.Context) error {
	channels, err := c.channels()
	if err != nil {
		return err
	}
	if len(channels) == 0 {
		return errors.New("no channel is set up; see holdpoint notify test --help")
	}
	link, err := c.consoleURL(defaultURL)
	if err != nil {
		return err
	}
	failed := 0
	for _, channel := range channels {
		if err := channel.Test(ctx, link, c.To); err != nil {
			failed++
			show("%-8s failed: %v", channel.Name, err)
		} else {
			show("%-8s sent", channel.Name)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, prose.Count(len(channels), "channel"))
	}
	return nil
}
