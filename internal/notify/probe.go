package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"

	"github.com/wneessen/go-mail"
)

// Unreached says, in our own words, why a server gave no answer. It quotes nothing from err.
func Unreached(ctx context.Context, err error) string { return unreached(ctx, err).cause }

// Probe connects to the mail server and signs in as a notice would, and sends nothing.
func (config SMTP) Probe(ctx context.Context) (encrypted bool, err error) {
	if _, err := Email(config); err != nil {
		return false, err
	}
	u, _ := url.Parse(config.URL)
	host, implicit := u.Hostname(), u.Scheme == "smtps"
	secure := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if len(config.CA) > 0 {
		secure.RootCAs = x509.NewCertPool()
		secure.RootCAs.AppendCertsFromPEM(config.CA)
	}
	startTLS := mail.TLSMandatory
	if implicit || config.TLS == TLSOff || config.TLS != TLSRequired && loopback(host) {
		startTLS = mail.NoTLS
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	options := []mail.Option{mail.WithTLSPolicy(startTLS), mail.WithTLSConfig(secure), mail.WithDialContextFunc(func(dialing context.Context, network, _ string) (net.Conn, error) {
		port := cmp.Or(u.Port(), map[bool]string{false: "587", true: "465"}[implicit])
		conn, err := new(net.Dialer).DialContext(dialing, network, net.JoinHostPort(host, port))
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		bounded := boundedConn{conn, io.LimitReader(conn, maxReplies)}
		if implicit {
			return tls.Client(bounded, secure), nil
		}
		return bounded, nil
	})}
	if config.Password != "" {
		options = append(options, mail.WithUsername(u.User.Username()), mail.WithPassword(config.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(host, options...)
	if err == nil {
		err = client.DialWithContext(ctx)
	}
	if err != nil {
		return false, errors.New(mailFault(ctx, err).cause)
	}
	_ = client.Close() // a failed goodbye stops no notice
	return implicit || startTLS == mail.TLSMandatory, nil
}
