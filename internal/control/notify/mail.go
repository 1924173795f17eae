package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	netmail "net/mail"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
)

// maxReplies bounds all that a mail server says on one connection, in bytes.
const maxReplies = 1 << 20

// The settings of SMTP.TLS.
const (
	TLSAuto     = "auto" // required, unless the host is loopback
	TLSRequired = "required"
	TLSOff      = "off"
)

// SMTP says how to send e-mail.
type SMTP struct {
	URL      string // smtp://user@host:587 for STARTTLS, or smtps://user@host:465; the user is optional
	Password string
	OAuth    OAuth  // in place of the password; zero if it is not used
	EHLO     string // the name by which we greet; empty means this host's
	TLS      string // empty means TLSAuto
	CA       []byte // PEM certificates to trust in place of the system's; may be empty
	From     string
	Fallback string
}

type mailer struct {
	host      string
	implicit  bool // TLS from the first byte
	encrypted bool
	tls       *tls.Config
	options   []mail.Option
	from      *netmail.Address
	tokens    *mailTokens // nil without OAuth
}

// validEHLO admits a host name, or an address in brackets.
var validEHLO = regexp.MustCompile(`^([A-Za-z0-9_.-]{1,253}|\[[0-9A-Za-z:.]{1,60}\])$`)

// defaultPorts has the port for each scheme of SMTP.URL.
var defaultPorts = map[string]string{"smtp": "587", "smtps": "465"}

func namesMailServer(u *url.URL) bool {
	return defaultPorts[u.Scheme] != "" && u.Hostname() != "" && len(u.Path) <= 1 && u.RawQuery == ""
}

// Email returns the channel for a mail server. Its errors quote neither the URL nor the password.
func Email(config SMTP) (Channel, error) {
	u, err := url.Parse(config.URL)
	if err != nil || !namesMailServer(u) {
		return Channel{}, errors.New("the server must look like smtp://user@host:587 or smtps://user@host:465")
	}
	host := u.Hostname()
	m := &mailer{host: host, implicit: u.Scheme == "smtps", tls: &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	_, passwordInURL := u.User.Password()
	user, byOAuth := u.User.Username(), config.OAuth != OAuth{}
	switch {
	case err != nil || port == 0:
		return Channel{}, errors.New("the server's port must be from 1 to 65535")
	case passwordInURL:
		return Channel{}, errors.New("the password must not be in the server's URL, where other users of the host can read it")
	case byOAuth && config.Password != "":
		return Channel{}, errors.New("give a password or OAuth, and not both")
	case byOAuth && user == "":
		return Channel{}, errors.New("with OAuth, the server's URL names the mailbox, as in smtp://holdpoint%40example.org@host:587")
	case !byOAuth && (user == "") != (config.Password == ""):
		return Channel{}, errors.New("a user in the server's URL and a password go together")
	case config.TLS == TLSOff && m.implicit:
		return Channel{}, errors.New("smtps:// always uses TLS; write smtp:// to turn it off")
	case config.TLS == TLSOff && user != "" && !loopback.Is(host):
		return Channel{}, errors.New("a password is never sent without TLS, nor is a token, unless the host is loopback")
	case config.EHLO != "" && !validEHLO.MatchString(config.EHLO):
		return Channel{}, errors.New("--smtp-ehlo must be a host name, such as holdpoint.example.org")
	}
	m.from, err = netmail.ParseAddress(config.From)
	if err != nil {
		return Channel{}, errors.New("the sender must be an address, such as holdpoint@example.org")
	}
	if _, err := netmail.ParseAddress(config.Fallback); err != nil {
		return Channel{}, errors.New("the fallback must be an address; it is told of calls that nobody can sign")
	}
	if len(config.CA) > 0 {
		m.tls.RootCAs = x509.NewCertPool()
		if !m.tls.RootCAs.AppendCertsFromPEM(config.CA) {
			return Channel{}, errors.New("the CA file holds no PEM certificate")
		}
	}

	inClear := config.TLS == TLSOff || (config.TLS != TLSRequired && loopback.Is(host))
	m.encrypted = m.implicit || !inClear
	startTLS := mail.TLSMandatory
	if m.implicit || inClear {
		startTLS = mail.NoTLS
	}
	m.options = []mail.Option{
		mail.WithPort(int(port)), mail.WithTLSPolicy(startTLS), mail.WithTLSConfig(m.tls), mail.WithTimeout(sendTimeout),
	}
	if config.EHLO != "" {
		m.options = append(m.options, mail.WithHELO(config.EHLO))
	}
	if byOAuth {
		m.tokens, err = newMailTokens(config.OAuth)
		if err != nil {
			return Channel{}, err
		}
		m.options = append(m.options, mail.WithUsername(user), mail.WithSMTPAuth(mail.SMTPAuthXOAUTH2))
	} else if user != "" {
		m.options = append(m.options, mail.WithUsername(user), mail.WithPassword(config.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	return Channel{Name: "email", fallback: config.Fallback, send: m.send, Probe: m.probe}, nil
}

func (m *mailer) send(ctx context.Context, n message) *fault {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(m.from)
	if letter.To(n.Address) != nil {
		return &fault{cause: "the recipient's address is malformed", final: true, personal: true}
	}
	letter.Subject("[Holdpoint] " + n.Title)
	letter.SetMessageIDWithValue(n.ID + m.from.Address[strings.LastIndex(m.from.Address, "@"):])
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, fmt.Sprintf(
		"%s.\n\n%s\n\n%s\n\nThe details are in the console. A reply to this message does nothing.\n",
		n.Title, n.Link, strings.TrimSpace(n.Text+"\n\n"+n.Checkpoint)))

	client, f := m.client(ctx)
	if f != nil {
		return f
	}
	err := client.DialAndSendWithContext(ctx, letter)
	if letter.IsDelivered() { // even if the goodbye failed
		return nil
	}
	return m.explain(ctx, err)
}

func (m *mailer) probe(ctx context.Context) (encrypted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	client, f := m.client(ctx)
	if f != nil {
		return false, errors.New(f.cause)
	}
	if err := client.DialWithContext(ctx); err != nil {
		return false, errors.New(m.explain(ctx, err).cause)
	}
	_ = client.Close() // a failed goodbye stops no notice
	return m.encrypted, nil
}

// client returns a client whose connection ends with ctx.
func (m *mailer) client(ctx context.Context) (*mail.Client, *fault) {
	// The library watches ctx only while it dials, and can leave a connection open when it fails.
	dial := mail.WithDialContextFunc(func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		bounded := boundedConn{conn, io.LimitReader(conn, maxReplies)}
		if m.implicit {
			return tls.Client(bounded, m.tls), nil
		}
		return bounded, nil
	})
	options := append([]mail.Option{dial}, m.options...)
	if m.tokens != nil {
		token, f := m.tokens.get(ctx)
		if f != nil {
			return nil, f
		}
		options = append(options, mail.WithPassword(token))
	}
	client, err := mail.NewClient(m.host, options...)
	if err != nil {
		return nil, unreached(ctx, err)
	}
	return client, nil
}

type boundedConn struct {
	net.Conn
	replies io.Reader
}

func (c boundedConn) Read(p []byte) (int, error) { return c.replies.Read(p) }

// explain says why a try failed. After a token is refused, the next try gets a new one.
func (m *mailer) explain(ctx context.Context, err error) *fault {
	if refused, ok := errors.AsType[*mail.SendError](err); ok && refused.ErrorCode() != 0 {
		return refusedLetter(refused)
	}
	// The library has no error values for its two stages.
	reply, replied := errors.AsType[*textproto.Error](err)
	notAdmitted := strings.Contains(fmt.Sprint(err), "SMTP AUTH") && ctx.Err() == nil
	switch {
	case strings.Contains(fmt.Sprint(err), "does not support STARTTLS"):
		return &fault{cause: "the server does not offer TLS"}
	case errors.Is(err, mail.ErrXOauth2AuthNotSupported):
		return &fault{cause: "the server does not offer OAuth"}
	case notAdmitted && m.tokens != nil:
		m.tokens.forget()
		return &fault{cause: "the server did not take the OAuth token for that user; check the application's permission to send, " +
			"its access to the mailbox, and that SMTP AUTH is on"}
	case notAdmitted && replied && strings.Contains(strings.ToLower(reply.Msg), "basic authentication is"):
		return &fault{cause: "the server takes no passwords, so set up OAuth"} // "is disabled" or "is not supported", at Microsoft 365
	case notAdmitted:
		return &fault{cause: "the server did not take the user and password"}
	case replied:
		return &fault{cause: fmt.Sprintf("the server answered %d", reply.Code)}
	}
	return unreached(ctx, err)
}

// mailboxCodes are the answers to a recipient that speak of that mailbox. The others speak of the server, or of us.
var mailboxCodes = []int{450, 452, 501, 550, 551, 552, 553}

func refusedLetter(refused *mail.SendError) *fault {
	code := refused.ErrorCode()
	f, what := &fault{}, "message"
	switch refused.Reason {
	case mail.ErrSMTPMailFrom:
		what = "sender"
	case mail.ErrSMTPRcptTo:
		what, f.final, f.personal = "recipient", code >= 550, slices.Contains(mailboxCodes, code)
	}
	f.cause = fmt.Sprintf("the server refused the %s with %d", what, code)
	return f
}
