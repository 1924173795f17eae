package secret

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func quoted(text string) string {
	encoded, _ := jsontext.AppendQuote(nil, text) // it replaces broken UTF-8
	return string(encoded)
}

// escapeAll writes each character as a JSON escape.
func escapeAll(text string) string {
	var b strings.Builder
	for _, r := range text {
		fmt.Fprintf(&b, `\u%04x`, r)
	}
	return `"` + b.String() + `"`
}

func TestEveryFormatIsMaskedHoweverItIsEncoded(t *testing.T) {
	for _, sample := range samples {
		text := "one\n" + made(sample) + "\ntwo"
		if strings.Contains(sample, "BEGIN") || strings.Contains(sample, "PuTTY") {
			text = made(sample + "\nQ<a63>\nQ<a63>\ntwo")
		}
		for depth, encoded := range []string{text, quoted(text), quoted(escapeAll(text)), quoted(quoted(quoted(text)))} {
			masked := Mask(encoded)
			plain := masked
			for range depth {
				unquoted, err := jsontext.AppendUnquote(nil, plain)
				if err != nil {
					t.Fatalf("%s is masked as %s: %v", encoded, masked, err)
				}
				plain = string(unquoted)
			}
			leaks := strings.Contains(plain, "aaa") || strings.Contains(plain, "QQQ")
			if leaks || !strings.Contains(plain, Masked) || !strings.HasSuffix(plain, "\ntwo") || !Contains(encoded) || Contains(masked) {
				t.Errorf("%s, encoded %d times, is masked as %q", sample, depth, plain)
			}
		}
	}
}

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		"a ghp_<a40> b ghp_<b36>.":                         "a ghp_# b ghp_#.",
		`{"aws_secret_access_key": "<a40>"}`:               `{"aws_secret_access_key": "#"}`,
		`"ghp_<a18>\u0061<a17>"`:                           `"ghp_#"`,
		"/find?u=https%3a%2f%2fa%2f%3ftoken%3dhunter2&x=1": "/find?u=https%3a%2f%2fa%2f%3ftoken%3d#&x=1",
		"postgres://app:p@ss@db/x":                         "postgres://#@db/x",
		"https://<a9>7<B12>@code.example/x":                "https://#@code.example/x",
		"https://a.example/?to=ftp://u:hunter2@b":          "https://a.example/?to=ftp://#@b",

		"get 'https://qms.example/?q=lot&api_key=hunter2&x=1', then": "get 'https://qms.example/?q=lot&api_key=#&x=1', then",
		`"https:\/\/qms.example\/?q=1\u0026token=hun\/ter2\nnext"`:   `"https:\/\/qms.example\/?q=1\u0026token=#\nnext"`,

		"<-5>BEGIN PRIVATE KEY<-5>\n<Q64>\n<Q64>\nQQ==\n<-5>END PRIVATE KEY<-5>": "<-5>BEGIN PRIVATE KEY<-5>\n#\n<-5>END PRIVATE KEY<-5>",
		"1 <-5>BEGIN PRIVATE KEY<-5>\n2 <Q64>\n3 <Q64>":                          "1 <-5>BEGIN PRIVATE KEY<-5>\n2 #\n3 #",

		`{"mcp_servers": [{"url": "https:\/\/qms.example/3f2b8c1e9d4a/mcp?k=v1"}], ` +
			`"url": "https://qms.example/?k=v1"}`: `{"mcp_servers": ` +
			`[{"url": "https://qms.example/#/mcp?k=#"}], "url": "https://qms.example/?k=v1"}`,

		// Evidence that only looks like a credential stays.
		`{"text": "<-5>BEGIN PRIVATE KEY<-5>", "id": "sevt_01Hq7Zk2mVx9Lp4Rt8Wc3Yb6"}`:   "",
		"<-5>BEGIN PRIVATE KEY<-5>; rm -rf /work; <-5>END PRIVATE KEY<-5>":               "",
		"https://qms.example/3f2b8c1e9d4a?q=lot&key=DEV-1042&pageToken=abc123#part":      "",
		"https://qms.example/?token=$TOKEN&secret=%7Bsecret%7D ssh://git@code.example/x": "",
		`"see https://qms.example\nmailto:qa@example.org"`:                               "",
		`{"mcp_servers": [{"name": "url", "url": "https://qms.example/records/v2"}]}`:    "",
	} {
		text, want = made(text), made(strings.ReplaceAll(want, "#", Masked))
		if want == "" {
			want = text
		}
		if got := Mask(text); got != want || Contains(got) {
			t.Errorf("%s is masked as %s, and then as %s; want %s", text, got, Mask(got), want)
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add("x", "y", uint(2))
	f.Add(`{"mcp_servers":[{"url":"https://a/?b=c\"`, `"}]}\`, uint(11))
	f.Add(`{"mcp_servers":[{"url":"https://a/?b=c\"`, `\`, uint(14))
	f.Add(`%22mcp_servers%22:[{"url":`, "\n1234567890123456789x\n-----END ", uint(0))
	f.Add(`https://a:b\u0040c?token=`, `%5C%22&sig=abc\`, uint(28))
	f.Fuzz(func(t *testing.T, before, after string, i uint) {
		sample := made(samples[i%uint(len(samples))])
		document := fmt.Sprintf(`[%s, 12345678901234567890, {"mcp_servers": [{"url": %s}]}]`, quoted(before+" "+sample+" "+after),
			quoted(after))
		if masked := Mask(document); !jsontext.Value(masked).IsValid() {
			t.Errorf("%s is masked as %s", document, masked)
		}
	})
}

func BenchmarkMask(b *testing.B) {
	for name, unit := range map[string]string{
		"prose":   "The assay result for the batch was higher than expected, although within range. ",
		"escaped": `The \"assay\" result at https://lims.example/r?lot=7 was higher than expected.\n`,
		"tokens":  made("ghp_<a36> "), "keys": made("<-5>BEGIN PRIVATE KEY<-5> "), "urls": "://a:b", "unending": "eyJ-",
		"servers": `"mcp_servers":[`,
	} {
		text := strings.Repeat(unit, 4<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Mask(text)
			}
		})
	}
}

func TestLoggerMasks(t *testing.T) {
	var out strings.Builder
	token := made("ghp_<a36>")
	Logger(slog.New(slog.NewJSONHandler(&out, nil))).With("title", token).Error(token, "error", errors.New(token), "tries", 3)
	if strings.Count(out.String(), "ghp_"+Masked) != 3 || !strings.Contains(out.String(), `"tries":3`) {
		t.Errorf("the log has %s", out.String())
	}
}
