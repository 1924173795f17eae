package visible

import "testing"

func TestHiddenCharactersAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"plain, naïve, 日本語\n\tnext": "plain, naïve, 日本語\n\tnext",
		"a\u200bb\u202ec":           "a<U+200B>b<U+202E>c",
		"\x1b[2J\r\u009b":           "<U+001B>[2J<U+000D><U+009B>",
		"\u00a0\u3164\u2800\ufe0f":  "<U+00A0><U+3164><U+2800><U+FE0F>",
		"\U000e0041\xff":            "<U+E0041>\uFFFD",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
	if got := Line("a\nb\tc"); got != "a<U+000A>b<U+0009>c" {
		t.Errorf("Line gave %q", got)
	}
}

func TestJoinedWordsKeepWhatIsHiddenInSight(t *testing.T) {
	if got := Line(Joined("a\nb\r\nc\rd\u202e")); got != "a b c<U+000D>d<U+202E>" {
		t.Errorf("got %q", got)
	}
}
