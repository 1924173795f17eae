package secret

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSamplesAreNeitherFoundNorMasked(t *testing.T) {
	for _, text := range []string{
		"mysql://root:password@db:3306/x", "amqp://app:YOUR_PASSWORD_HERE@queue", "https://me:xxxx@a.example/?token=your-token",
		"sk-ant-api03-<x40>", "sk-ant-api03-your-api-key-goes-here", "sk-proj-<X48>", "ghp_<x36>.", "AKIA<X16>", "xoxb-<09>-<x24>",
		"Authorization: Bearer REPLACE_WITH_YOUR_ACCESS_TOKEN_HERE", "hooks.slack.com/services/T<08>/B<08>/<X24>",
		"AKIA" + "IOSFODNN7EXAMPLE", "aws_secret_access_key = " + "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
		"<-5>BEGIN EC PRIVATE KEY<-5>", `grep -l "<-5>BEGIN RSA PRIVATE KEY<-5>" /mnt/session/uploads/Reports`, "PuTTY-User-Key-File-3: ",
		"<-5>BEGIN PRIVATE KEY<-5>\nMIIE...\n<-5>END PRIVATE KEY<-5>", "<-5>BEGIN PRIVATE KEY<-5>\n<X64>\n<-5>END PRIVATE KEY<-5>",
	} {
		if text = made(text); Find(text) != "" || Contains(text) {
			t.Errorf("%s is taken for %q, and masked as %s", text, Find(text), Mask(text))
		}
	}
}

func TestASampleHidesNoSecret(t *testing.T) {
	for _, text := range []string{
		"db://app:password7Q@h", "db://app:your-7Q@h", "db://app:password@7Q@h", "https://<a9>7Q<B12>:xxx@h",
		"db://a:password@h db://a:b7Q@h",
		"ghp_<x36>7Q", "ghp_<x36> ghp_<a34>7Q", "sk-ant-api03-<x40>-7Q", "sk-ant-api03-7Q-example-<x40>", "Bearer <x40>.7Q",
		"<-5>BEGIN PRIVATE KEY<-5> <-5>BEGIN PRIVATE KEY<-5>\n7<Q63>",
	} {
		if text = made(text); Find(text) == "" || strings.Contains(Mask(text), "7Q") {
			t.Errorf("%s is taken for %q, and masked as %s", text, Find(text), Mask(text))
		}
	}
	for _, weak := range []string{"secret", "0000", "postgres", "changeme", "mysecretpassword"} {
		if Find("db://app:"+weak+"@h") == "" {
			t.Errorf("the password %s is not found", weak)
		}
	}
}

func TestRandomKeysAreFoundAndMaskedInEveryLayout(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for range 300 {
		key := make([]byte, 96)
		_, _ = random.Read(key) // it cannot fail
		encoded := base64.StdEncoding.EncodeToString(key)
		lines := encoded[:64] + "\n" + encoded[64:] + "\n"
		for _, opening := range []string{
			"<-5>BEGIN PRIVATE KEY<-5>\n",
			"<-5>BEGIN RSA PRIVATE KEY<-5>\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,<A32>\n\n",
			"<-5>BEGIN PGP PRIVATE KEY BLOCK<-5>\n" + strings.Repeat("Comment: a long remark about this key\n", 10) + "\n",
			"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nComment: a key\nPublic-Lines: 2\n",
		} {
			plain := made(opening) + lines
			for _, text := range []string{plain, strings.ReplaceAll(plain, "\n", " "), strings.ReplaceAll(quoted(plain), "/", `\/`)} {
				masked := strings.ReplaceAll(Mask(text), `\/`, "/")
				if Find(text) != privateKey || strings.Contains(masked, encoded[20:36]) || strings.Contains(masked, encoded[84:100]) {
					t.Fatalf("%s is taken for %q, and masked as %s", text, Find(text), masked)
				}
			}
		}
	}
}
