//go:build linux || darwin || freebsd

package sqlite

import "golang.org/x/sys/unix"

func freeSpace(dir string) (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	if err == nil && disk.Blocks == 0 {
		err = unix.ENOTSUP // this file system does not report its size
	}
	return uint64(disk.Bavail) * uint64(disk.Bsize), err //nolint:unconvert // the types differ between systems
}
