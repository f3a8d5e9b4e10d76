//go:build !linux

package undo

// isMountPoint is false: only Linux mounts single files.
func isMountPoint(string) bool { return false }
