//go:build !linux

package local

func startWriteback(int) {}
