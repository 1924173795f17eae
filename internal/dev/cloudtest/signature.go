package cloudtest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=` + awsKeyID +
	`/(\d{8}/` + awsRegion + `/aws-external-anthropic/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

func (d *Door) bySignature(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	byKey := r.Header.Get("Authorization") == "Bearer "+APIKey
	switch {
	case err != nil, r.Header.Get("Anthropic-Workspace-Id") == "":
		refuse(w, r, http.StatusBadRequest, "the request is incomplete")
	case r.Header.Get("X-Amz-Security-Token") == Secret+"-old":
		refuse(w, r, http.StatusForbidden, "the security token has expired")
	case !byKey && !signed(r, body):
		refuse(w, r, http.StatusForbidden, "the signature does not match")
	default:
		http.StripPrefix("/aws", d.inside).ServeHTTP(w, r)
	}
}

// signed works out Signature Version 4 from the request as it arrived, with none of AWS's code.
func signed(r *http.Request, body []byte) bool {
	match := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if match == nil || r.Header.Get("X-Amz-Security-Token") != awsSession || !strings.Contains(match[2], "anthropic-workspace-id") {
		return false
	}
	scope, names, signature := match[1], match[2], match[3]
	header := r.Header.Clone()
	header.Set("Host", r.Host)
	var canonical strings.Builder
	fmt.Fprintf(&canonical, "%s\n%s\n%s\n", r.Method, r.URL.EscapedPath(), strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20"))
	for name := range strings.SplitSeq(names, ";") {
		fmt.Fprintf(&canonical, "%s:%s\n", name, strings.Join(header.Values(name), ","))
	}
	fmt.Fprintf(&canonical, "\n%s\n%x", names, sha256.Sum256(body))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical.String())))
	key := []byte("AWS4" + awsSecretKey)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key) == signature
}
