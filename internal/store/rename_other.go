//go:build !windows

package store

import (
	"os"
	"path/filepath"
)

// Rename is os.Rename that lasts through a loss of power.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync() // some file systems cannot sync a folder
		dir.Close()
	}
	return nil
}
