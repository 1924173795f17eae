//go:build !windows

package store

import "syscall"

// These ask without opening the file, since closing it would drop the locks of this process on it.

const toRead, toWrite = 4, 2

func mayRead(path string) bool  { return syscall.Access(path, toRead) == nil }
func mayWrite(path string) bool { return syscall.Access(path, toWrite) == nil }
