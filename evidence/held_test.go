package evidence_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
)

func published(t testing.TB) (signed, public string) {
	private, public, _ := evidence.GenerateKey()
	signer, _ := note.NewSigner(private)
	text, err := evidence.Checkpoint{Size: 42, Published: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)}.Sign(signer)
	if err != nil {
		t.Fatal(err)
	}
	return string(text), public
}

func TestCheckpointSurvivesMailAndChat(t *testing.T) {
	signed, public := published(t)
	for _, text := range []string{
		signed,
		"Keep this.\r\n\r\n" + strings.ReplaceAll(signed, "\n", "\r\n") + "Signed with " + public,
		strings.ReplaceAll(signed, "\n", "\n> "),
		strings.Join(strings.Fields(signed), " "),
		strings.ReplaceAll(signed, "—", "\x97"),
		strings.ReplaceAll(signed, "—", "-"),
		strconv.QuoteToASCII(signed),
	} {
		if held, err := evidence.FindHeld("mail", []byte(text)); err != nil || len(held) != 1 || string(held[0].Signed) != signed {
			t.Errorf("%q gives %q, %v", text, held, err)
		}
	}
	for text, want := range map[string]string{
		"": "has no checkpoint", signed + signed[:len(signed)-5]: "incomplete", signed[30:]: "incomplete",
	} {
		if _, err := evidence.FindHeld("mail", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzFindHeld(f *testing.F) {
	signed, public := published(f)
	f.Add("> " + signed)
	f.Fuzz(func(t *testing.T, text string) {
		held, _ := evidence.FindHeld("fuzz", []byte(text))
		for _, h := range held {
			if c, err := evidence.OpenCheckpoint(h.Signed, public); err == nil && c.Size != 42 {
				t.Errorf("it opens as %v", c)
			}
		}
	})
}
