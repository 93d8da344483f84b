package target

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/vfs"
)

const wildcards = "*?["

func (w *walker) glob(pattern string) error {
	// The root is the longest leading part that exists or has no wildcard.
	segments, literal := strings.Split(pattern, "/"), 0
	for i, segment := range segments[:len(segments)-1] {
		if strings.ContainsAny(segment, wildcards) {
			if _, isDir, _ := w.env.FS.Stat(strings.Join(segments[:i+1], "/")); !isDir {
				break
			}
		}
		literal = i + 1
	}
	w.Root = vfs.Resolve(strings.Join(segments[:literal], "/") + strings.Repeat("/", min(literal, 1)))
	for _, segment := range segments[literal:] {
		segment = strings.ReplaceAll(strings.ReplaceAll(segment, `\`, `\\`), "[!", "[^")
		if _, err := filepath.Match(segment, ""); err != nil {
			return fault.Errno(syscall.ENOENT, pattern, "%s does not exist, and is not a valid glob either", pattern)
		}
		if segment != "" && segment != "." {
			w.pattern = append(w.pattern, segment)
		}
	}
	return w.walk(w.reach(nil, 0))
}

// reach adds a position in the pattern, and those that ** lets a path reach from it without a step.
func (w *walker) reach(positions []int, at int) []int {
	for ; !slices.Contains(positions, at); at++ {
		positions = append(positions, at)
		if at == len(w.pattern) || w.pattern[at] != "**" {
			break
		}
	}
	return positions
}

// step returns the positions in the pattern after a name, and whether that spells out the name's first character.
func (w *walker) step(positions []int, name string) (next []int, explicit bool) {
	for _, at := range positions {
		if at == len(w.pattern) {
			continue
		}
		if w.pattern[at] == "**" {
			next = w.reach(next, at)
		} else if matches, _ := filepath.Match(w.pattern[at], name); matches {
			next = w.reach(next, at+1)
			explicit = explicit || w.pattern[at][0] == name[0]
		}
	}
	return next, explicit
}
