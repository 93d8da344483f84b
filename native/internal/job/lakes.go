package job

import (
	"basalticred/native/internal/catalog"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/store"
)

// A MapRequest asks for a lake's map to be built afresh.
type MapRequest struct {
	Dir         string `json:"dir"`
	Stride      int64  `json:"stride"`
	Fingerprint string `json:"fingerprint"`
	// StatsColumns is nil for all.
	StatsColumns *[]string `json:"stats_columns"`
}

// createMap returns the map's path.
func (c *call) createMap(r MapRequest) (string, error) {
	options := catalog.Options{Stride: r.Stride, Fingerprint: r.Fingerprint, Read: c.environment.Read}
	if r.StatsColumns != nil {
		options.StatsColumns = *r.StatsColumns
	}
	return store.Join(r.Dir, catalog.MapName), catalog.Create(c.opener, c.cluster(), r.Dir, options)
}

func (c *call) loadMap(r PathRequest) (Nothing, error) {
	return Nothing{}, catalog.Load(c.opener, r.Path, c.job)
}

// A DoctorRequest asks for a lake to be compared with its map.
type DoctorRequest struct {
	Dir  string `json:"dir"`
	Heal bool   `json:"heal"`
}

func (c *call) doctor(r DoctorRequest) (*catalog.Diagnosis, error) {
	return catalog.Doctor(c.opener, r.Dir, r.Heal)
}

// A LocateRequest asks where a row of a whole lake lies.
type LocateRequest struct {
	Dir string `json:"dir"`
	Row int64  `json:"row"`
}

// A LocateResult has no location for a row past the end.
type LocateResult struct {
	Location *catalog.Location `json:"location"`
}

func (c *call) locateRow(r LocateRequest) (LocateResult, error) {
	location, err := catalog.Locate(c.opener, r.Dir, r.Row)
	return LocateResult{location}, err
}

// A Writing is what the requests of the two lake writers share.
type Writing struct {
	Options    publish.LakeOptions `json:"options"`
	Rules      Rules               `json:"rules"`
	WithSource bool                `json:"with_source"`
	SkipErrors bool                `json:"skip_errors"`
	BatchRows  int                 `json:"batch_rows"`
}

func (c *call) writer(w Writing) publish.Writer {
	settings := w.Rules.settings()
	settings.WithSource, settings.SkipErrors, settings.BatchRows = w.WithSource, w.SkipErrors, w.BatchRows
	return publish.Writer{Opener: c.opener, Cluster: c.cluster(), Settings: settings, Options: w.Options}
}

// A LakeRequest asks for clean and trash lakes.
type LakeRequest struct {
	Writing Writing `json:"writing"`
	Clean   string  `json:"clean"`
	Trash   string  `json:"trash"`
}

func (c *call) writeLake(r LakeRequest) (*publish.Written, error) {
	return c.writer(r.Writing).WriteLake(r.Clean, r.Trash)
}

// A GoldRequest asks for a gold table.
type GoldRequest struct {
	Writing Writing      `json:"writing"`
	Gold    publish.Gold `json:"gold"`
}

// A GoldResult is what was written, and where the manifest is.
type GoldResult struct {
	Written  publish.Written `json:"written"`
	Manifest string          `json:"manifest"`
}

func (c *call) writeGold(r GoldRequest) (GoldResult, error) {
	written, err := c.writer(r.Writing).WriteGold(r.Gold)
	if err != nil {
		return GoldResult{}, err
	}
	return GoldResult{*written, store.Join(r.Gold.Dir, publish.ManifestName)}, nil
}

// An IngestRequest asks for a target's files to be copied or converted.
type IngestRequest struct {
	Target    string `json:"target"`
	Dir       string `json:"dir"`
	Normalize bool   `json:"normalize"`
}

func (c *call) ingest(r IngestRequest) (publish.Ingested, error) {
	return publish.Ingest(c.opener, r.Target, r.Dir, r.Normalize)
}

// A PartsRequest asks for a file to be cut into pieces.
type PartsRequest struct {
	Path  string        `json:"path"`
	Parts publish.Parts `json:"parts"`
}

func (c *call) splitFile(r PartsRequest) (int, error) {
	return publish.SplitFile(c.opener, r.Path, r.Parts)
}
