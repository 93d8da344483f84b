package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// chooseSheet returns the sheet that the options ask for, or else the first that holds data.
func (w *workbook) chooseSheet() (chosen tab, err error) {
	options := w.Env.Options
	switch {
	case options.SheetName != "":
		return w.tabAt(slices.IndexFunc(w.tabs, func(t tab) bool { return t.Name == options.SheetName }))
	case options.SheetIndex != nil:
		chosen, err = w.tabAt(*options.SheetIndex)
	default:
		chosen, err = w.defaultSheet()
	}

	if err == nil && chosen.hidden() {
		w.Env.Run.Notes.Add(fmt.Sprintf("the sheet %q is read, though it is hidden. "+
			fault.Option("sheet", "")+" picks one by its name. This is in", chosen.Name), w.Path)
	}
	return chosen, err
}

func (w *workbook) tabAt(index int) (tab, error) {
	switch {
	case index < 0 || index >= len(w.tabs):
		return tab{}, fault.New(fault.Value, "it has no such sheet. Its sheets are: %s", names(w.tabs, "%s"))
	case !w.tabs[index].hasCells():
		return tab{}, fault.New(fault.Value, "its sheet %q is a chart, which has no cells. Its sheets are: %s",
			w.tabs[index].Name, names(w.tabs, "%s"))
	}
	return w.tabs[index], nil
}

// defaultSheet returns the first sheet that is not empty, and warns of later ones that hold data.
func (w *workbook) defaultSheet() (tab, error) {
	sheets := slices.DeleteFunc(slices.Clone(w.tabs), func(t tab) bool { return !t.hasCells() })
	if len(sheets) == 0 {
		return tab{}, fault.New(fault.Unreadable, "it has no sheet with cells")
	}
	first := 0
	if len(sheets) > 1 {
		first = max(0, slices.IndexFunc(sheets, func(t tab) bool { return w.probe(t) != isEmpty }))
	}

	others := slices.DeleteFunc(sheets[first+1:], func(t tab) bool { return w.probe(t) != hasData })
	if len(others) > 0 && w.Env.Options.Whole {
		return tab{}, fault.New(fault.Misfit, "it has data in the sheet %q, and in %s too. "+
			fault.Option("sheet", "")+" picks one. "+format.NotWhole, sheets[first].Name, names(others, "%q"))
	}
	if len(others) > 0 {
		w.Env.Run.Notes.Add(fmt.Sprintf("only the sheet %q is read, though there is data in %s too. "+
			fault.Option("sheet", "")+" picks one. This is in", sheets[first].Name, names(others, "%q")), w.Path)
	}
	return sheets[first], w.Env.Run.Err()
}

// A filling says how much there is in a sheet.
type filling int

const (
	isEmpty filling = iota
	hasHeaderOnly
	hasData
)

// probe reads a sheet as far as its first row of data. One that cannot be read counts
// as having some, so that it fails the call if it comes first, and is named if it does not.
func (w *workbook) probe(t tab) filling {
	hasHeader := w.Env.Options.HasHeader == nil || *w.Env.Options.HasHeader
	found := isEmpty
	s, err := w.rows(t)
	for err == nil && !s.uncomputed {
		var r *row
		if r, err = s.next(); r == nil {
			break
		}
		switch cells := r.cells(); {
		case cells.Filled() == 0:
		case found == isEmpty && hasHeader && cells.Values() == 0:
			found = hasHeaderOnly
		default:
			return hasData
		}
	}

	if err != nil || s.uncomputed {
		return hasData
	}
	return found
}

// names lists the names of tabs, each as verb prints it.
func names(tabs []tab, verb string) string {
	listed := make([]string, len(tabs))
	for i, t := range tabs {
		listed[i] = fmt.Sprintf(verb, t.Name)
	}
	return strings.Join(listed, ", ")
}
