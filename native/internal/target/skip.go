package target

import (
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/store"
)

// A Skipped file, or hidden directory of files, may be data but is not read.
type Skipped struct {
	Rel    string `json:"file"`
	Reason Reason `json:"reason"`
}

// A Reason says why a listing passes over something. It reads on from "it".
type Reason string

// The reasons.
const (
	isHiddenName Reason = "has a name that starts with . or _"
	isLink       Reason = "is a link or a special file"
	isArchive    Reason = "is a .zip, .bz2 or .xz archive"
	isUnknown    Reason = "has no extension that is known"
)

func (r Reason) byName() bool { return r == isArchive || r == isUnknown }

func (r Reason) advice() string {
	if r.byName() {
		return fault.Option("format", "") + " reads every visible file as one format"
	}
	return "Name it on its own to read it"
}

func (r Reason) warning() string {
	if r.byName() {
		return "archives and files without a known extension are read only if they are named, by a path or by a glob " +
			"of their own, or with " + fault.Option("format", "") + ". That leaves out"
	}
	return "links and names that start with . or _ are passed over. That leaves out"
}

// wellKnown are the hidden names that are passed over without a word.
var wellKnown = []string{
	"_gold_metadata.json", ".br_map.ipc", "_temporary", "_delta_log", ".hoodie", "_spark_metadata",
	"_symlink_format_manifest", "__MACOSX", "__pycache__",
	".git", ".hg", ".svn", ".venv", ".ipynb_checkpoints", ".idea", ".vscode", ".Trash", ".snapshot", ".dvc", ".cache",
}

// isLitter reports whether programs leave such a name beside data: Excel's lock on an open
// workbook, the attributes that macOS splits off, or Hadoop's stand-in for a directory.
func isLitter(name string) bool {
	return strings.HasPrefix(name, "~$") || strings.HasPrefix(name, "._") || strings.HasSuffix(name, "_$folder$") ||
		slices.Contains(wellKnown, name)
}

func isHidden(name string, isDir bool) bool {
	_, isKey := parseKey(name)
	return name[0] == '.' || name[0] == '_' && !(isDir && isKey)
}

// screen decides on an entry that is no directory. It is read, or skipped for a reason, or else plainly no data.
func (w *walker) screen(entry store.Entry, hidden bool) (read bool, reason Reason) {
	match, known := w.lister.Formats.ByName(entry.Name)
	switch {
	case hidden && known:
		return false, isHiddenName
	case hidden:
		return false, ""
	case entry.Kind == store.Link, known && entry.Kind == store.Special:
		return false, isLink
	case entry.Kind == store.Special:
		return false, ""
	case known && match.Walked(), w.lister.Formats.Forced != "", w.options.Landing:
		return true, ""
	case entry.Version.Size == 0:
		return false, ""
	case !match.Walked():
		return false, isArchive
	case registry.MayBeData(entry.Name):
		return false, isUnknown
	}
	return false, ""
}
