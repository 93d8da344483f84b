package registry

import (
	"path"
	"slices"
	"strings"
)

// otherExtensions are those of documents, programs, pictures and checksums, which often lie beside data.
var otherExtensions = strings.Fields(`
	md rst pdf doc docx odt rtf ppt pptx htm html css
	py pyc ipynb r rmd sh bat ps1 js scala java jar sql toml yaml yml ini cfg conf properties lock avsc
	png jpg jpeg gif svg ico bmp tif tiff webp mp3 mp4 wav
	crc md5 sha1 sha256 sha512 sig asc`)

// otherStems are the names of such files, with or without an extension.
var otherStems = strings.Fields("readme license licence notice changelog makefile dockerfile thumbs")

// MayBeData reports whether a file of no known format could be data, by its name. It errs towards yes.
func MayBeData(name string) bool {
	name = strings.ToLower(name)
	extension := path.Ext(name)
	return !slices.Contains(otherExtensions, strings.TrimPrefix(extension, ".")) &&
		!slices.Contains(otherStems, strings.TrimSuffix(name, extension))
}
