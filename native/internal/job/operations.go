package job

import (
	"encoding/json"
	"reflect"
	"runtime"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/pipeline"
	"basalticred/native/internal/profile"
	"basalticred/native/internal/publish"
)

// operations holds what Python can ask for, by name.
var operations = map[string]operation{
	"split":      typed((*call).split),
	"stream":     typed((*call).stream),
	"preview":    typed((*call).preview),
	"count":      typed((*call).count),
	"count_file": typed((*call).countFile),
	"validate":   typed((*call).validate),

	"read":      typed((*call).read),
	"profile":   typed((*call).profile),
	"list":      typed((*call).list),
	"schema":    typed((*call).schema),
	"schemas":   typed((*call).schemas),
	"unite":     typed((*call).unite),
	"unchanged": typed((*call).unchanged),

	"create_map": typed((*call).createMap),
	"load_map":   typed((*call).loadMap),
	"doctor":     typed((*call).doctor),
	"locate_row": typed((*call).locateRow),

	"write_lake": typed((*call).writeLake),
	"write_gold": typed((*call).writeGold),
	"ingest":     typed((*call).ingest),
	"split_file": typed((*call).splitFile),

	"inspect_contract":  typed((*call).inspectContract),
	"run_contract":      typed((*call).runContract),
	"resolve_delivery":  typed((*call).resolveDelivery),
	"replay_trash":      typed((*call).replayTrash),
	"check_by_contract": typed((*call).checkByContract),
	"list_landing":      typed((*call).listLanding),
	"contract_status":   typed((*call).contractStatus),
	"contract_history":  typed((*call).contractHistory),
	"read_view":         typed((*call).readView),

	"exists":     typed((*call).exists),
	"resolve":    typed((*call).resolve),
	"read_bytes": typed((*call).readBytes),
	"write_text": typed((*call).writeText),
	"info":       typed((*call).info),

	// A coordinator has its workers do these.
	filter.CountOperation:    typed((*call).countFiles),
	filter.ScatterOperation:  typed((*call).scatterKeys),
	filter.SearchOperation:   typed((*call).searchKeys),
	publish.WriteOperation:   typed((*call).writeFiles),
	pipeline.SiftOperation:   typed((*call).siftDeliveries),
	catalog.InspectOperation: typed((*call).inspectFiles),
	profile.Operation:        typed((*call).profileFiles),
}

// An operation is a function, and the types of its request and result.
type operation struct {
	request, result reflect.Type
	run             func(c *call, request json.RawMessage) (any, error)
}

func typed[Request, Result any](do func(*call, Request) (Result, error)) operation {
	run := func(c *call, message json.RawMessage) (any, error) {
		var request Request
		if err := decode(message, &request); err != nil {
			return nil, err
		}
		return do(c, request)
	}
	return operation{reflect.TypeFor[Request](), reflect.TypeFor[Result](), run}
}

// Nothing is the request or the result of an operation that has none.
type Nothing struct{}

// Info describes the library as a call would use it.
type Info struct {
	Kernel    string   `json:"kernel"`
	Kernels   []string `json:"kernels"`
	Threads   int      `json:"threads"`
	Go        string   `json:"go"`
	Formats   []string `json:"formats"`
	LiveBytes int64    `json:"live_bytes"`
}

func (c *call) info(Nothing) (Info, error) {
	return Info{
		Kernel: kernel.InUse(), Kernels: kernel.Available(), Threads: c.job.run.Workers,
		Go: runtime.Version(), Formats: registry.Extensions(), LiveBytes: mem.Live(),
	}, nil
}
