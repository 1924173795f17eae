//go:build linux || darwin

package doctor

import "golang.org/x/sys/unix"

// unsafeKinds has Linux's numbers for the file systems that are in memory, or across a network.
var unsafeKinds = map[uint32]string{
	0x01021994: "tmpfs", 0x858458f6: "ramfs", 0x6969: "NFS", 0xff534d42: "SMB", 0xfe534d42: "SMB",
}

func volumeOf(dir string) (volume, error) {
	var s unix.Statfs_t
	err := unix.Statfs(dir, &s)
	return volume{s.Bavail * uint64(s.Bsize), unsafeKinds[uint32(s.Type)]}, err
}

func writable(path string) error { return unix.Access(path, unix.R_OK|unix.W_OK) }
