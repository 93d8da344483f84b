package s3

// Settings are all that a store knows of its surroundings. The SDK would read the process's environment as it
// was when the library was loaded, so it is never left to find anything by itself.
type Settings struct {
	// Options are the call's storage_options, under their aws_ names.
	Options map[string]string `json:"options"`
	// Variables are those of the caller's environment that concern S3.
	Variables map[string]string `json:"variables"`
}
