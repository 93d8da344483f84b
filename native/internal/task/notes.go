package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Notes gathers a call's warnings. Those with the same text become one warning
// that lists their subjects, so a lake of many files does not raise one each.
type Notes struct {
	mu       sync.Mutex
	subjects map[string][]string
}

// Add records a warning about the given subjects, which are usually files.
func (n *Notes) Add(text string, subjects ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.subjects == nil {
		n.subjects = map[string][]string{}
	}
	// A reader may say the same of every line of a file.
	if known := n.subjects[text]; len(subjects) != 1 || !slices.Contains(known[max(0, len(known)-8):], subjects[0]) {
		n.subjects[text] = append(known, subjects...)
	}
}

// Drain returns the subjects of each warning so far, and forgets them.
func (n *Notes) Drain() map[string][]string {
	n.mu.Lock()
	defer n.mu.Unlock()
	drained := n.subjects
	n.subjects = nil
	return drained
}

// Len returns the number of warnings so far.
func (n *Notes) Len() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.subjects)
}

// Warnings returns the notes so far as finished messages, in a fixed order.
func (n *Notes) Warnings() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	var warnings []string
	for _, text := range slices.Sorted(maps.Keys(n.subjects)) {
		if subjects := slices.Sorted(slices.Values(n.subjects[text])); len(subjects) > 0 {
			text += ": " + list(slices.Compact(subjects))
		}
		warnings = append(warnings, text)
	}
	return warnings
}

// list joins names for a message, and counts those that would make it too long.
func list(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
