//go:build !linux

package vfs

func startWriteback(int) {}
