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
	"github.com/holdpoint/holdpoint/internal/store"
)

// notifyFlags belong to the commands that send notices. Secrets are not among them, since other
// users of the host can read a command line.
type notifyFlags struct {
	SMTP         string `name:"smtp" env:"HOLDPOINT_SMTP" group:"Notices" placeholder:"URL" help:"The mail server, as smtp://user@host:587 or smtps://user@host:465. The password is in HOLDPOINT_SMTP_PASSWORD."`
	SMTPTLS      string `name:"smtp-tls" env:"HOLDPOINT_SMTP_TLS" group:"Notices" enum:"auto,required,off" default:"auto" placeholder:"MODE" help:"required, off, or by default auto: required unless the host is loopback."`
	SMTPCA       string `name:"smtp-ca" env:"HOLDPOINT_SMTP_CA" group:"Notices" placeholder:"FILE" help:"The certificates to trust for the mail server, if not the system's."`
	MailFrom     string `env:"HOLDPOINT_MAIL_FROM" group:"Notices" placeholder:"ADDRESS" help:"The sender of e-mail."`
	MailFallback string `env:"HOLDPOINT_MAIL_FALLBACK" group:"Notices" placeholder:"ADDRESS" help:"Who is told when e-mail reaches nobody who can act."`
}

// channels returns the channels that the flags and the environment set up.
func (f notifyFlags) channels() (channels []notify.Channel, err error) {
	read := func(name string) string {
		value, failed := secretSetting(name)
		err = errors.Join(err, failed)
		return value
	}
	password, slack, teams := read("HOLDPOINT_SMTP_PASSWORD"), read("HOLDPOINT_SLACK_URL"), read("HOLDPOINT_TEAMS_URL")
	hook, secret := read("HOLDPOINT_NOTIFY_URL"), read("HOLDPOINT_NOTIFY_SECRET")
	if err != nil {
		return nil, err
	}
	for _, c := range []struct {
		settings, given string
		open            func() (notify.Channel, error)
	}{
		{"e-mail (--smtp, --mail-from, --mail-fallback)", f.SMTP + f.SMTPCA + f.MailFrom + f.MailFallback + password, func() (notify.Channel, error) { return f.email(password) }},
		{"Slack (HOLDPOINT_SLACK_URL)", slack, func() (notify.Channel, error) { return notify.Slack(slack) }},
		{"Teams (HOLDPOINT_TEAMS_URL)", teams, func() (notify.Channel, error) { return notify.Teams(teams) }},
		{"webhook (HOLDPOINT_NOTIFY_URL, HOLDPOINT_NOTIFY_SECRET)", hook + secret, func() (notify.Channel, error) { return notify.Webhook(hook, secret) }},
	} {
		if c.given == "" {
			continue
		}
		channel, err := c.open()
		if err != nil {
			return nil, fmt.Errorf("notices by %s: %w", c.settings, err)
		}
		channels = append(channels, channel)
	}
	return channels, nil
}

func (f notifyFlags) email(password string) (_ notify.Channel, err error) {
	config := notify.SMTP{URL: f.SMTP, Password: password, TLS: f.SMTPTLS, From: f.MailFrom, Fallback: f.MailFallback}
	if f.SMTPCA != "" {
		if config.CA, err = os.ReadFile(f.SMTPCA); err != nil {
			return notify.Channel{}, err
		}
	}
	return notify.Email(config)
}

// secretSetting reads a variable, or the file that the same name with _FILE points to.
func secretSetting(name string) (string, error) {
	value, file := os.Getenv(name), os.Getenv(name+"_FILE")
	switch {
	case file == "":
		return value, nil
	case value != "":
		return "", fmt.Errorf("set %s or %[1]s_FILE, not both", name)
	}
	content, err := os.ReadFile(file)
	if err != nil { // its text has the path, which may be the secret put in the wrong variable
		return "", fmt.Errorf("%s_FILE names a file that cannot be read: %w", name, errors.Unwrap(err))
	}
	if value = strings.TrimRight(string(content), "\r\n"); value == "" {
		return "", fmt.Errorf("%s_FILE names an empty file", name)
	}
	return value, nil
}

// linkFlags belong to the commands that send notices and serve no console.
type linkFlags struct {
	notifyFlags
	PublicURL string `env:"HOLDPOINT_PUBLIC_URL" group:"Notices" placeholder:"URL" help:"Where people reach the console, for the links in notices."`
}

// consoleURL returns the flag's value or, without one, last.
func (f linkFlags) consoleURL(last string) (string, error) {
	link := strings.TrimRight(cmp.Or(f.PublicURL, last), "/")
	if u, err := url.Parse(link); err != nil || u.Host == "" || link != "http://"+u.Host && link != "https://"+u.Host {
		return "", errors.New("notices link to the console, so they need a --public-url such as https://holdpoint.example.org")
	}
	return link, nil
}

// passLimit keeps a dead channel from holding up a command that runs from cron.
const passLimit = time.Minute

// pass returns the function that sends the notices of s once. Its links lead to where the console
// was last served, unless the flag says otherwise.
func (f linkFlags) pass(ctx context.Context, s *store.Store, channels []notify.Channel, log *slog.Logger) (func() error, error) {
	last, err := server.LastURL(ctx, s)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	link, err := f.consoleURL(last)
	if err != nil && len(channels) > 0 {
		return nil, err
	}
	return func() error {
		ctx, cancel := context.WithTimeout(ctx, passLimit)
		defer cancel()
		return notify.New(s, channels, link, log).Pass(ctx)
	}, nil
}

type notifyCommand struct {
	Test notifyTestCommand `cmd:"" help:"Send a test notice on each channel. Slack, Teams and the webhook are set by HOLDPOINT_SLACK_URL, HOLDPOINT_TEAMS_URL, and HOLDPOINT_NOTIFY_URL with HOLDPOINT_NOTIFY_SECRET."`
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
		return fmt.Errorf("%d of %s failed", failed, plural(len(channels), "channel"))
	}
	return nil
}
