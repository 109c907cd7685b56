//go:build !linux

package scratch

func freeBytes(string) uint64 { return 0 }
