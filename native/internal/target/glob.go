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

// A pattern is a glob by its segments, each as package path reads it, or **.
type pattern []string

func parsePattern(segments []string) (p pattern, isValid bool) {
	for _, segment := range segments {
		segment = strings.ReplaceAll(strings.ReplaceAll(segment, `\`, `\\`), "[!", "[^")
		if _, err := path.Match(segment, ""); err != nil {
			return nil, false
		}
		if segment != "" && segment != "." {
			p = append(p, segment)
		}
	}
	return p, true
}

// Patterns are globs for relative paths.
type Patterns []pattern

// ParsePatterns takes a glob without a slash to be for a name at any depth.
func ParsePatterns(globs []string) (all Patterns, _ error) {
	for _, glob := range globs {
		segments := strings.Split(glob, "/")
		if len(segments) == 1 {
			segments = []string{"**", glob}
		}
		p, isValid := parsePattern(segments)
		if !isValid || glob == "" || glob[0] == '/' || slices.Contains(p, "..") {
			return nil, fault.New(fault.Value, `%q is no glob for a relative path, such as "*.csv" or "eu/**"`, glob)
		}
		all = append(all, p)
	}
	return all, nil
}

// Match reports whether any of them matches a path.
func (all Patterns) Match(rel string) bool {
	return slices.ContainsFunc(all, func(p pattern) bool {
		positions := p.reach(nil, 0)
		for name := range strings.SplitSeq(rel, "/") {
			positions, _ = p.step(positions, name)
		}
		return slices.Contains(positions, len(p))
	})
}

func (w *walker) glob(given string) error {
	// The root is the longest leading part that exists or has no wildcard.
	segments, literal := strings.Split(given, "/"), 0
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

	var isValid bool
	if w.pattern, isValid = parsePattern(segments[literal:]); !isValid {
		return fault.Refuse(syscall.ENOENT, given, "%s does not exist, and is not a valid glob either", given)
	}
	return w.walk(strings.Join(segments[:literal], "/") + strings.Repeat("/", min(literal, 1)))
}

// match reports whether an entry of a branch can be, or lead to, a file that the glob names.
// It returns what step does.
func (w *walker) match(b branch, entry store.Entry) (positions []int, explicit, matches bool) {
	if w.pattern == nil {
		return nil, false, true
	}
	positions, explicit = w.pattern.step(b.positions, entry.Name)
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
func (p pattern) reach(positions []int, at int) []int {
	for ; !slices.Contains(positions, at); at++ {
		positions = append(positions, at)
		if at == len(p) || p[at] != "**" {
			break
		}
	}
	return positions
}

// step returns the positions in the pattern after a name, and whether that spells out the name's first character.
func (p pattern) step(positions []int, name string) (next []int, explicit bool) {
	for _, at := range positions {
		if at == len(p) {
			continue
		}
		if p[at] == "**" {
			next = p.reach(next, at)
		} else if matches, _ := path.Match(p[at], name); matches {
			next = p.reach(next, at+1)
			explicit = explicit || strings.HasPrefix(name, p[at][:1])
		}
	}
	return next, explicit
}
