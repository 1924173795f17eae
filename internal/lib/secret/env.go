package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFile = 64 << 10

// FromEnv reads a variable, or the file that the same name with _FILE points to. It is empty if neither is set.
func FromEnv(name string) (string, error) {
	value, file := os.Getenv(name), os.Getenv(name+"_FILE")
	switch {
	case file == "":
		return value, nil
	case value != "":
		return "", fmt.Errorf("set %s or %[1]s_FILE, not both", name)
	}
	content, err := readSmall(file)
	if err != nil { // its text has the path, which may be the secret put in the wrong variable
		return "", fmt.Errorf("%s_FILE names a file that cannot be read: %w", name, errors.Unwrap(err))
	}
	if len(content) > maxFile {
		return "", fmt.Errorf("%s_FILE names a file of over %d KiB, which is no secret", name, maxFile>>10)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	value = strings.TrimRight(string(content), "\r\n")
	if err != nil || strings.TrimSpace(value) == "" {
		return "", fmt.Errorf("%s_FILE names an empty file", name)
	}
	return value, nil
}

// readSmall reads a file, or one byte more than maxFile of it.
func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFile+1))
}
