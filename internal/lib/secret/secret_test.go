package secret

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// made spells out each "<xN>" as N times x, so that no scanner finds a secret in this file.
func made(sample string) string {
	return regexp.MustCompile(`<.\d+>`).ReplaceAllStringFunc(sample, func(run string) string {
		n, _ := strconv.Atoi(run[2 : len(run)-1])
		return strings.Repeat(run[1:2], n)
	})
}

var samples = []string{
	"<-5>BEGIN OPENSSH PRIVATE KEY<-5>\n<Q64>", "PuTTY-User-Key-File-<31>: ssh\n<Q64>",
	"AGE-SECRET-KEY-1<Q58>", "sk-ant-api03-<a95>",
	"holdpoint_<Q26>", "sk-proj-<a80>",
	"ASIA<Q16>", `AWS_SECRET_ACCESS_KEY="<a40>"`, "AccountKey=<a86>==",
	"AIza<a35>", "ya29.<a90>", "GOCSPX-<a28>", "ghp_<a36>", "github_pat_<a82>", "glpat-<a20>", "ATATT3<a186>", "xoxb-<111>-<a24>",
	"hooks.slack.com/services/<T9>/<B9>/<a24>", "rk_test_<a24>", "whsec_<a32>", "SG.<a22>.<a43>", "npm_<a36>", "pypi-AgE<a70>",
	"hf_<a34>", "dapi<a32>", "hvs.<a95>", "eyJ<a20>.eyJ<a20>.<a43>", "Bearer <a40>", "Authorization: Basic <a16>", "://<:1><a3>@h",
}

func TestEveryFormatIsFound(t *testing.T) {
	if len(samples) != len(formats) {
		t.Fatalf("%d samples for %d formats", len(samples), len(formats))
	}
	for i, sample := range samples {
		for _, around := range []string{"%s", "key=%s;", "one\n%s\ntwo", `one\n%s`, "?key%%3D%s&", "é%s"} {
			if got := Find(fmt.Sprintf(around, made(sample))); got != formats[i].kind {
				t.Errorf("%s in %q: got %q, want %q", sample, around, got, formats[i].kind)
			}
		}
	}
}

func TestIdsDigestsAndPlaceholdersAreNotSecrets(t *testing.T) {
	texts := []string{
		"DEV-2026-00412 for lot 7F3K29", "123e4567-e89b-12d3-a456-426614174000", "agent_01Hq7Zk2mVx9Lp4Rt8Wc3Yb6",
		"MSTAKIAGLLKEQVNDFRSTWYHACDEFGH", "task-ant-colony-optimisation-notes-for-review", "risk_test_<a30>",
		"<-5>BEGIN PUBLIC KEY<-5>", "<-5>BEGIN CERTIFICATE<-5>", "https://lims.example:8443/a@b", "ssh://git@code.example/x",
		"postgres://app:${PASSWORD}@db/x", "https://user:***@db/x", "Authorization: Bearer $TOKEN", "Bearer of the certificate",
	}
	for i := range 20_000 {
		digest := sha512.Sum512([]byte(strconv.Itoa(i)))
		if text := fmt.Sprintf("%x %X %s", digest, digest, base64.URLEncoding.EncodeToString(digest[:])); Find(text) != "" {
			t.Errorf("%s is taken for %s", text, Find(text))
		}
	}
	for _, text := range texts {
		if kind := Find(made(text)); kind != "" {
			t.Errorf("%s is taken for %s", text, kind)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("x", "y", uint(0))
	f.Add("xsk-ant-api03-aaaaaaaaaaaaaaaaaaaaaaa", "", uint(3))
	f.Fuzz(func(t *testing.T, before, after string, i uint) {
		if text := before + " " + made(samples[i%uint(len(samples))]) + " " + after; Find(text) == "" {
			t.Errorf("the text around it hides the secret in %q", text)
		}
	})
}

func BenchmarkFind(b *testing.B) {
	var starts string
	for _, f := range formats {
		starts += f.starts + "|"
	}
	for name, unit := range map[string]string{
		"prose": "The assay result for the batch was higher than expected, although within range. ", "starts": starts, "unending": "eyJ-",
		"headers": made("<-5>BEGIN PRIVATE KEY<-5> "), "samples": made("ghp_<x36> a://b:password@c "),
	} {
		for _, size := range []int{1 << 10, 1 << 20, 4 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Find(text)
				}
			})
		}
	}
}
