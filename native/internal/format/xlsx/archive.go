package xlsx

import (
	"archive/zip"
	"net/url"
	"path"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// An archive is a zip file of parts, which find each other through their relationships.
type archive struct {
	format.File
	// parts holds each under its partKey.
	parts map[string]*zip.File
}

// partKey evens out how writers spell the name of a part: in any case, with backslashes, or with %20 for a space.
func partKey(name string) string {
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	return path.Join("/", strings.ToLower(strings.ReplaceAll(name, `\`, "/")))[1:]
}

func openArchive(file format.File) (*archive, error) {
	var listing *zip.Reader
	err := fault.InLibrary(func() (err error) {
		listing, err = zip.NewReader(file, file.Size)
		if err == zip.ErrFormat {
			return notAnArchive(file)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	a := &archive{file, map[string]*zip.File{}}
	for _, part := range listing.File {
		if key := partKey(part.Name); a.parts[key] == nil {
			a.parts[key] = part
		}
	}
	return a, nil
}

// A link is a relationship from one part to another.
type link struct {
	ID string `xml:"Id,attr"`
	// Kind is the last word of its type, such as "worksheet", and Target is a partKey.
	Kind   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// links returns the relationships of a part, or those of the archive itself for "".
func (a *archive) links(from string) ([]link, error) {
	var listed struct {
		All []link `xml:"Relationship"`
	}
	directory, name := path.Split(from)
	err := a.decode(directory+"_rels/"+name+".rels", &listed)

	for i, l := range listed.All {
		if !strings.HasPrefix(l.Target, "/") && !strings.HasPrefix(l.Target, `\`) {
			l.Target = directory + l.Target
		}
		listed.All[i] = link{l.ID, path.Base(l.Kind), partKey(l.Target)}
	}
	return listed.All, err
}

// mainPart returns the part that the archive is a document of.
func (a *archive) mainPart() string {
	links, _ := a.links("") // A workbook in the usual place can do without them.
	for _, l := range links {
		if l.Kind == "officeDocument" && a.parts[l.Target] != nil {
			return l.Target
		}
	}
	return "xl/workbook.xml"
}
