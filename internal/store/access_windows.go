package store

import "os"

// mayRead leaves a refusal to SQLite.
func mayRead(string) bool { return true }

// mayWrite goes by the read-only attribute, which means nothing on a folder.
func mayWrite(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || info.Mode()&0o200 != 0)
}
