package packfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// header begins a manifest. No log has it as its origin, so a manifest cannot pass for a checkpoint.
const header = "holdpoint/pack/v1"

// MaxManifest is the size of the largest manifest, which is some 150,000 files.
const MaxManifest = 16 << 20

// File is a line of the manifest.
type File struct {
	Digest string // SHA-256, in hexadecimal
	Size   int64
	Name   string
}

// ManifestText is what the log's key signs.
func ManifestText(publicKey string, files []File) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n", header, publicKey)
	for _, f := range files {
		fmt.Fprintf(&b, "%s %d %s\n", f.Digest, f.Size, f.Name)
	}
	return b.String()
}

var (
	anyHeader = regexp.MustCompile(`^holdpoint/pack/v\d+$`)
	fileLine  = regexp.MustCompile(`^([0-9a-f]{64}) (\d{1,15}) (.+)$`)
)

// OpenManifest returns the files of a manifest, and the key that it names and is signed by.
func OpenManifest(signed []byte) (publicKey string, files []File, err error) {
	head := strings.SplitN(string(signed[:min(len(signed), 1000)]), "\n", 3)
	if len(head) < 3 || head[0] != header {
		return "", nil, wrongHeader(head[0])
	}
	key, err := note.NewVerifier(head[1])
	if err != nil {
		return "", nil, errors.New("does not name a key on its second line")
	}
	n, err := note.Open(signed, note.VerifierList(key))
	if err != nil {
		return "", nil, errors.New("was changed after it was signed")
	}
	// A note may carry more signatures, and base64 has spare bits. A manifest has no room for either.
	signature, _ := base64.StdEncoding.DecodeString(n.Sigs[0].Base64) // Open has decoded it
	if !bytes.Equal(signed, fmt.Appendf(nil, "%s\n— %s %s\n", n.Text, key.Name(), base64.StdEncoding.EncodeToString(signature))) {
		return "", nil, errors.New("has more in it than was signed")
	}
	for i, text := range strings.Split(strings.TrimSuffix(n.Text, "\n"), "\n")[2:] {
		m := fileLine.FindStringSubmatch(text)
		if m == nil {
			return "", nil, fmt.Errorf("has no digest, size and name on line %d", i+3)
		}
		if !slices.Contains(Fixed, m[3]) && !otherFileName.MatchString(m[3]) {
			return "", nil, fmt.Errorf("lists %.100q, which is no part of a pack", m[3])
		}
		size, _ := strconv.ParseInt(m[2], 10, 64) // the pattern saw to that
		files = append(files, File{m[1], size, m[3]})
	}
	return head[1], files, nil
}

// wrongHeader says what is known of a manifest from its first line.
func wrongHeader(line string) error {
	switch {
	case strings.HasPrefix(line, header+"\r"):
		return errors.New("has had its line endings changed, as by a transfer in text mode")
	case line != header && anyHeader.MatchString(line):
		return fmt.Errorf("is of the format %.30q, which needs a later release of Holdpoint", line)
	}
	return fmt.Errorf("does not begin with the line %s", header)
}
