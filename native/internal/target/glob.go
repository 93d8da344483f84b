package target

import (
	"path"
	"slices"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

const wildcards = "*?["

func (w *walker) glob(pattern string) error {
	// The root is the longest leading part that exists or has no wildcard.
	segments, literal := strings.Split(pattern, "/"), 0
	for i, segment := range segments[:len(segments)-1] {
		if strings.ContainsAny(segment, wildcards) {
			info, err := w.lister.Store.Stat(w.lister.Run.Context, strings.Join(segments[:i+1], "/"))
			if err != nil && !fault.Missing(err) {
				return err
			}
			if info.Kind != store.Directory {
				break
			}
		}
		literal = i + 1
	}

	for _, segment := range segments[literal:] {
		segment = strings.ReplaceAll(strings.ReplaceAll(segment, `\`, `\\`), "[!", "[^")
		if _, err := path.Match(segment, ""); err != nil {
			return fault.Refuse(syscall.ENOENT, pattern, "%s does not exist, and is not a valid glob either", pattern)
		}
		if segment != "" && segment != "." {
			w.pattern = append(w.pattern, segment)
		}
	}
	return w.walk(strings.Join(segments[:literal], "/") + strings.Repeat("/", min(literal, 1)))
}

// match reports whether an entry of a branch can be, or lead to, a file that the glob names.
// It returns what step does.
func (w *walker) match(b branch, entry store.Entry) (positions []int, explicit, matches bool) {
	if w.pattern == nil {
		return nil, false, true
	}
	positions, explicit = w.step(b.positions, entry.Name)
	switch entry.Kind {
	case store.Regular:
		matches = slices.Contains(positions, len(w.pattern))
	case store.Directory:
		matches = slices.ContainsFunc(positions, func(at int) bool { return at < len(w.pattern) })
	default:
		matches = len(positions) > 0
	}
	return positions, explicit, matches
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
		} else if matches, _ := path.Match(w.pattern[at], name); matches {
			next = w.reach(next, at+1)
			explicit = explicit || w.pattern[at][0] == name[0]
		}
	}
	return next, explicit
}
