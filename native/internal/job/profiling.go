package job

import (
	"basalticred/native/internal/profile"
	"basalticred/native/internal/target"
)

// A ProfileRequest asks for the profile of a target, or of the data that Python passes in.
type ProfileRequest struct {
	Target          *string `json:"target"`
	PartitionFilter string  `json:"partition_filter"`
}

func (c *call) profile(r ProfileRequest) (*profile.Profile, error) {
	snapshot, err := c.listOrData(r.Target, r.PartitionFilter)
	if err != nil {
		return nil, err
	}
	cluster := target.ClusterFor(c.cluster(), snapshot.Files)
	if r.Target == nil { // Workers cannot see the caller's memory.
		cluster = nil
	}
	return profile.Of(c.opener, cluster, snapshot)
}

func (c *call) profileFiles(a target.Assignment[profile.Work]) (profile.Packed, error) {
	summary, err := profile.Gather(c.opener, a.Files)
	if err != nil {
		return nil, err
	}
	return summary.Pack()
}

// A Landing is what a contract's source holds, by relative paths.
type Landing struct {
	// Deliveries are all visible files, whatever their format.
	Deliveries []string         `json:"deliveries"`
	Skipped    []target.Skipped `json:"skipped_files"`
}

func (c *call) listLanding(r PathRequest) (landing Landing, _ error) {
	snapshot, err := c.opener.List(r.Path, target.Options{Landing: true})
	if err != nil {
		return landing, err
	}
	for _, file := range snapshot.Files {
		landing.Deliveries = append(landing.Deliveries, file.Rel)
	}
	landing.Skipped = snapshot.Skipped
	return landing, nil
}
