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
	return profile.Of(c.opener, c.clusterFor(r.Target, snapshot), snapshot)
}

func (c *call) profileFiles(a target.Assignment[profile.Work]) (profile.Packed, error) {
	summary, err := profile.Gather(c.opener, a.Files)
	if err != nil {
		return nil, err
	}
	return summary.Pack()
}
