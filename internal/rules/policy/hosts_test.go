package policy_test

import (
	"net/url"
	"strings"
	"testing"
)

const (
	allowHosts = `{name: a, tier: read, tools: [web_fetch], hosts: [papers.example, "*.Journals.example", bücher.example], then: ` +
		`allow, why: A.}`
	denyHosts = `{name: d, tier: controlled, tools: [web_fetch], hosts: [papers.example, "*.journals.example", 192.0.2.1], then: ` +
		`deny, why: D.}`
)

func TestAllowedHostIsTheOneThatIsFetched(t *testing.T) {
	cases{
		allow: {
			"https://papers.example", "http://papers.example/a?b=c@d#e", "HTTPS://Papers.Example./", "https://papers.example:443/",
			"https://papers.example?q", "https://a.b.journals.example/é", "https://xn--bcher-kva.example/",
		},
		review: {
			"https://papers.example.other.test/", "https://papers.examples/", "https://xpapers.example/", "https://www.papers.example/",
			"https://journals.example/", "https://xjournals.example/", "https://.journals.example/", "https://papers.example../",
			"https://papers.example@other.test/", "https://papers.example:x@other.test/", "https://user@papers.example/",
			"https://other.test/papers.example", "https://other.test?papers.example", "https://other.test#@papers.example",
			`https://other.test\@papers.example/`, `https://papers.example\.other.test/`, `https://other.test\.journals.example`,
			"https://papers.example/\r\nHost: other.test", "https://papers.example/ https://other.test", " https://papers.example",
			"https://papers%2eexample/", "https://papers。example/", "https://pаpers.example/", "https://bücher.example/",
			"httpſ://papers.example",
			"https://papers.example:8443/", "https://papers.example:80/", "ftp://papers.example/", "file://papers.example/etc",
			"papers.example", "//papers.example", "https:papers.example", "https:///papers.example", "",
		},
	}.run(t, rules(t, allowHosts), fetch)
}

func TestDeniedHostCannotBeSpeltAnotherWay(t *testing.T) {
	cases{
		deny: {
			"https://papers.example/", "https://PAPERS.example.:8443/", "https://other.test@papers.example/", "ftp://papers.example",
			"https://papers。example/", "https://a.journals.example", "http://192.0.2.1/", "http://[::ffff:192.0.2.1]/",
		},
		review: {
			"papers.example", "https:papers.example", `https://papers.example\@other.test`, "https://papers.example@other.test",
			"https://papers%2eexample/", "https://pap\ters.example/", "http://3221225985/", "http://0xc0.0.2.1/", "http://192.0.2.01/",
			"http://192.0.513/", "",
		},
		allow: {"https://other.test/papers.example", "https://papers.example.other.test", "http://192.0.2.2/", "http://[2001:db8::1]/"},
	}.run(t, rules(t, openRule, denyHosts), fetch)
}

// browserHost finds a URL's host the way a browser does, which is far more forgiving than net/url.
func browserHost(raw string) string {
	raw = strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(strings.TrimSpace(raw))
	_, rest, _ := strings.Cut(raw, ":")
	rest = strings.TrimLeft(rest, "/") + "/"
	authority := rest[:strings.IndexAny(rest, "/?#")]
	host, _, _ := strings.Cut(authority[strings.LastIndex(authority, "@")+1:], ":")
	host, _ = url.PathUnescape(host)
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

func FuzzHosts(f *testing.F) {
	for _, seed := range []string{
		"https://papers.example/a", "http://u:p@a.journals.example:80#x", `https://a.test\@papers.example`, "http://[::1]",
	} {
		f.Add(seed)
	}
	only, except := rules(f, allowHosts), rules(f, openRule, denyHosts)
	f.Fuzz(func(t *testing.T, raw string) {
		host := browserHost(raw)
		listed := host == "papers.example" || strings.HasSuffix(host, ".journals.example")
		if judge(t, only, fetch(raw)).Then == allow && !listed && host != "xn--bcher-kva.example" ||
			judge(t, except, fetch(raw)).Then == allow && listed {
			t.Errorf("%q is allowed, but a browser goes to %q", raw, host)
		}
	})
}
