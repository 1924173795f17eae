package client

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// ErrSignedOut is returned by LoadSignIn if no sign-in is saved for the client's URL.
var ErrSignedOut = errors.New("you are not signed in")

func signInFolder() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "holdpoint", "sign-ins"), err
}

// signInFile is the file for the sign-in. It is named for the URL, so that no other server is sent it.
func (c *Client) signInFile() (string, error) {
	dir, err := signInFolder()
	return filepath.Join(dir, url.QueryEscape(c.URL)), err
}

// SaveSignIn puts the client's secret in the user's configuration folder, for that user's eyes only.
func (c *Client) SaveSignIn() error {
	path, err := c.signInFile()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A new file is 0600, whatever an earlier one had become.
	file, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(c.Secret)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// LoadSignIn gives the client the secret that was saved for its URL.
func (c *Client) LoadSignIn() error {
	path, err := c.signInFile()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSignedOut, err)
	}
	secret, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrSignedOut
	}
	c.Secret = string(secret)
	return err
}

// DeleteSignIn deletes the saved secret.
func (c *Client) DeleteSignIn() error {
	path, err := c.signInFile()
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// SignedInTo returns the URLs for which a sign-in is saved. It may have ended since.
func SignedInTo() (urls []string) {
	dir, err := signInFolder()
	if err != nil {
		return nil
	}
	files, _ := os.ReadDir(dir) // a folder that cannot be read has no sign-in to use
	for _, file := range files {
		address, err := url.QueryUnescape(file.Name())
		if err == nil && strings.HasPrefix(address, "http") {
			urls = append(urls, address)
		}
	}
	return urls
}
