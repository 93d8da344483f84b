package target

import (
	"cmp"
	"encoding/json"
	"slices"
)

// A Cluster runs operations in other processes, which see the same files.
type Cluster interface {
	// Run does an operation once for each request, and returns the results in the same order.
	// sizes holds each request's bytes of input, for progress.
	Run(operation string, requests []any, sizes []int64) ([]json.RawMessage, error)
}

// An Assignment is the request for one worker's share of a step.
type Assignment[W any] struct {
	Work  W     `json:"work"`
	Files Files `json:"files"`
}

// Files cross as JSON with each table once, as its schema is far larger than all else that is said of a file.
type Files []File

type packedFiles struct {
	Files []File `json:"files"`
	// Tables has each table, by the position of the first file in a row that has it. null ends such a run.
	Tables map[int]*Table `json:"tables,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (files Files) MarshalJSON() ([]byte, error) {
	packed := packedFiles{slices.Clone(files), map[int]*Table{}}
	var current *Table
	for i, file := range files {
		if file.Table != current {
			packed.Tables[i], current = file.Table, file.Table
		}
		packed.Files[i].Table = nil
	}
	return json.Marshal(packed)
}

// UnmarshalJSON implements json.Unmarshaler.
func (files *Files) UnmarshalJSON(message []byte) error {
	var packed packedFiles
	err := json.Unmarshal(message, &packed)
	var current *Table
	for i := range packed.Files {
		if table, starts := packed.Tables[i]; starts {
			current = table
		}
		packed.Files[i].Table = current
	}
	*files = packed.Files
	return err
}

// ClusterFor returns the cluster, or nil if its workers could not read all of the files.
func ClusterFor(cluster Cluster, files []File) Cluster {
	if slices.ContainsFunc(files, File.IsStream) {
		return nil
	}
	return cluster
}

// A Step is work that is independent from file to file, and harmless to repeat.
type Step[W, R any] struct {
	// Operation and Work tell a worker what Do is.
	Operation string
	Work      W
	Do        func([]File) (R, error)
	// Merge takes the results, which cover each file once, in any order.
	Merge func(R)
}

// Run does the step on the cluster, or here if that is nil.
func (s Step[W, R]) Run(cluster Cluster, files []File) error {
	if cluster == nil {
		result, err := s.Do(files)
		if err == nil {
			s.Merge(result)
		}
		return err
	}

	var requests []any
	var sizes []int64
	for _, group := range balance(files) {
		requests = append(requests, Assignment[W]{s.Work, group})
		sizes = append(sizes, Size(group))
	}
	results, err := cluster.Run(s.Operation, requests, sizes)
	for _, raw := range results {
		var result R
		if err := json.Unmarshal(raw, &result); err != nil {
			return err
		}
		s.Merge(result)
	}
	return err
}

// An executor does not tell its size, so there are enough groups for a modest cluster, and more for a large lake.
const (
	minGroups  = 32
	groupBytes = 1 << 30
	// Opening a file costs about as much as reading this many bytes.
	fileOverhead = 64 << 10
)

// balance divides files into groups of about equal size, giving each next largest to the lightest.
func balance(files []File) [][]File {
	n := min(len(files), max(minGroups, min(int(Size(files)/groupBytes), 4096)))
	groups, sizes := make([][]File, n), make([]int64, n)
	largestFirst := func(a, b File) int { return cmp.Compare(b.Version.Size, a.Version.Size) }
	for _, file := range slices.SortedStableFunc(slices.Values(files), largestFirst) {
		lightest := slices.Index(sizes, slices.Min(sizes))
		groups[lightest] = append(groups[lightest], file)
		sizes[lightest] += file.Version.Size + fileOverhead
	}
	for _, group := range groups {
		slices.SortFunc(group, byPath)
	}
	return groups
}
