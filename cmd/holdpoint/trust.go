package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/holdpoint/holdpoint/evidence"
)

// trustFlags say what a verifier has from elsewhere.
type trustFlags struct {
	Key        *string  `placeholder:"KEY" help:"@trust_key"`
	Checkpoint []string `sep:"none" placeholder:"PATH" help:"@trust_checkpoint"`
}

var publicKey = regexp.MustCompile(`(?:^|[^+\w])(holdpoint/\w+\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44})`)

// key returns the pinned key, or "" if there is none.
func (f trustFlags) key() (string, error) {
	if f.Key == nil {
		return "", nil
	}
	text, problem := *f.Key, "This is no key, and no file that can be read"
	if content, err := readText(text); err == nil {
		text, problem = string(content), "That file has none"
	}
	m := publicKey.FindStringSubmatch(text)
	if m != nil {
		if _, err := note.NewVerifier(m[1]); err == nil {
			return m[1], nil
		}
	}
	// It is not quoted, since it may be the private key.
	return "", usageError{errors.New("--key takes a whole public key, or a file that has one. " + problem +
		"; holdpoint key show prints the key")}
}

// checkpoints reads the checkpoints that were held elsewhere.
func (f trustFlags) checkpoints() (all []evidence.Held, err error) {
	for _, path := range f.Checkpoint {
		files := checkpointFiles(path)
		if len(files) == 0 {
			return nil, fmt.Errorf("the folder %s has no .txt file, and so no checkpoint", path)
		}
		for _, file := range files {
			text, err := readText(file)
			if err != nil {
				return nil, err
			}
			if len(text) == 0 && len(files) > 1 { // as a crash leaves it, in a folder from which nothing can be removed
				say("warning: %s is empty", file)
				continue
			}
			held, err := evidence.FindHeld(file, text)
			if err != nil {
				return nil, err
			}
			all = append(all, held...)
		}
	}
	if len(all) == 0 && len(f.Checkpoint) > 0 {
		return nil, errors.New("--checkpoint names only empty files")
	}
	return all, nil
}

// checkpointFiles returns the .txt files of a folder, or else the path itself.
func checkpointFiles(path string) (files []string) {
	listed, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	for _, file := range listed {
		name := file.Name()
		if strings.EqualFold(filepath.Ext(name), ".txt") && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files
}

func readText(path string) ([]byte, error) {
	const limit = 16 << 20
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), limit+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s is over 16 MiB, which is too large for keys or checkpoints", path)
	}
	return text, err
}

// whyTrusted says why the key that signs a log or a pack was taken, given the one that --key pins.
func whyTrusted(pinned, signing, what string) string {
	switch pinned {
	case "":
		return "as the " + what + " itself names it; pin one that you trust with --key"
	case signing:
		return "as --key pins it"
	}
	return "which follows by rotation from the one that --key pins; pin this one from now on"
}
