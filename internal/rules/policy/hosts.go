package policy

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// address is where a URL leads.
type address struct {
	host    string   // as canonicalHost spells it; empty if there is none
	oddPort bool     // not the scheme's own
	doubt   *finding // why another parser could find another host; nil if none could
}

func (c *parsedCall) address() *address {
	if c.url != nil {
		return c.url
	}
	if raw, ok := c.text("url"); ok {
		c.url = readAddress(raw)
	} else {
		c.url = &address{doubt: new(c.lacks("url"))}
	}
	return c.url
}

var (
	// plainURL is the start of a URL that every parser reads alike: no userinfo, escapes or other scripts.
	plainURL = regexp.MustCompile(`^(?i:https?)://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?([/?#]|$)`)
	// A name whose last label is a number is an IPv4 address to a browser, in decimal, octal or hex.
	hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)

	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

func readAddress(raw string) *address {
	a := &address{}
	if u, err := url.Parse(raw); err == nil {
		a.host = canonicalHost(u.Hostname())
		a.oddPort = u.Port() != "" && u.Port() != defaultPorts[u.Scheme]
	}
	plain := plainURL.MatchString(raw) && !strings.ContainsAny(raw, `\ `) && printable(raw)
	switch {
	case raw == "":
		a.doubt = &finding{answer: unsure, phrase: "the URL is empty"}
	case a.host == "" || !plain:
		a.doubt = &finding{unsure, "parsers may not agree on the host of", raw}
	}
	return a
}

// canonicalHost gives each host one spelling. It returns "" for anything that is not plainly a host.
func canonicalHost(host string) string {
	const maxBytes = 254
	if len(host) > maxBytes {
		return ""
	}
	host = strings.TrimSuffix(host, ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().WithZone("").String()
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		ascii, err := idna.Lookup.ToASCII(host)
		if err != nil {
			return ""
		}
		host = ascii
	}
	host = strings.ToLower(host)
	if !hostName.MatchString(host) {
		return ""
	}
	return host
}

// hostPattern is a host, or a dot and a domain for every host below that domain.
type hostPattern string

func parseHostPattern(s string) (hostPattern, error) {
	domain, below := strings.CutPrefix(s, "*.")
	host := canonicalHost(domain)
	_, err := netip.ParseAddr(host)
	belowAnAddress := below && err == nil
	if host == "" || belowAnAddress {
		return "", errors.New("write a host such as example.org or *.example.org, with no scheme, port or path")
	}
	if below {
		host = "." + host
	}
	return hostPattern(host), nil
}

func (p hostPattern) matches(host string) bool {
	return host == string(p) || (p[0] == '.' && strings.HasSuffix(host, string(p)))
}

func (l *loader) hosts(_ *matcher, n node, allows bool) callTest {
	entries := l.List(n)
	listed := parseAll(l, entries, "host", parseHostPattern)
	for i, p := range listed {
		domain, below := strings.CutPrefix(string(p), ".")
		suffix, _ := publicsuffix.PublicSuffix(domain)
		if allows && below && suffix == domain {
			l.warnf(entries[i], "%q covers hosts of many unrelated owners", entries[i].Text)
		}
	}
	return func(c *parsedCall) finding {
		a := c.address()
		found := slices.ContainsFunc(listed, func(p hostPattern) bool { return p.matches(a.host) })
		switch {
		case a.doubt != nil && (allows || !found): // a stricter rule matches a listed host in spite of doubt
			return *a.doubt
		case !found:
			return finding{no, "it does not list the host", a.host}
		case allows && a.oddPort:
			return finding{no, "the URL names an unusual port of", a.host}
		}
		return finding{yes, "the host is", a.host}
	}
}
