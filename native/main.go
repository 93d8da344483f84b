// Command native is the shared library behind the Python package. It only
// translates between C and package job. basaltic_red.h documents the interface.
package main

// #include <stdlib.h>
// #include "basaltic_red.h"
import "C"

import (
	"runtime/cgo"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/job"
)

func main() {}

// A session is a job, and the schemas that its caller has been given last.
type session struct {
	*job.Job
	schemas [2]*arrow.Schema
}

func sessionOf(handle C.br_job) *session { return cgo.Handle(handle).Value().(*session) }

//export br_job_start
func br_job_start(request *C.char, data *C.br_parcel) C.br_job {
	return C.br_job(cgo.NewHandle(&session{Job: job.Start([]byte(C.GoString(request)), unpack(data))}))
}

//export br_job_wait
func br_job_wait(handle C.br_job, timeout C.int, event *C.br_event) C.int {
	s := sessionOf(handle)
	clearEvent(event)
	next := s.Wait(time.Duration(timeout) * time.Millisecond)
	if err := fault.Guard(func() error { return s.pack(next.Batches, event) }); err != nil {
		next = job.Failure(err)
	}
	done, total := s.Progress()
	event.file = C.int64_t(next.File)
	event.bytes_done = C.int64_t(done)
	event.bytes_total = C.int64_t(total)
	if next.Message != nil {
		event.message = C.CString(string(next.Message))
	}
	return C.int(next.Kind)
}

//export br_job_reply
func br_job_reply(handle C.br_job, message *C.char, data *C.br_parcel) {
	reply := unpack(data)
	reply.Message = []byte(C.GoString(message))
	sessionOf(handle).Reply(reply)
}

//export br_job_close
func br_job_close(handle C.br_job, event *C.br_event) {
	clearEvent(event)
	sessionOf(handle).Close()
	cgo.Handle(handle).Delete()
}

func clearEvent(event *C.br_event) {
	for i := range event.parcels[:event.batches] {
		C.br_release_parcel(&event.parcels[i])
	}
	if event.message != nil {
		C.free(unsafe.Pointer(event.message))
	}
	event.message, event.batches = nil, 0
}

func schemaOf(parcel *C.br_parcel) *cdata.CArrowSchema {
	return (*cdata.CArrowSchema)(unsafe.Pointer(&parcel.schema))
}

func arrayOf(parcel *C.br_parcel) *cdata.CArrowArray {
	return (*cdata.CArrowArray)(unsafe.Pointer(&parcel.array))
}

// pack exports batches, and drops our references to them.
func (s *session) pack(batches []arrow.RecordBatch, event *C.br_event) error {
	event.batches = C.int64_t(len(batches))
	for i, batch := range batches {
		defer batch.Release()
		parcel := &event.parcels[i]
		if batch.Schema() != s.schemas[i] {
			cdata.ExportArrowSchema(batch.Schema(), schemaOf(parcel))
			s.schemas[i] = batch.Schema()
		}
		cdata.ExportArrowRecordBatch(batch, arrayOf(parcel), nil)
		C.br_make_fork_safe(&parcel.array)
	}
	return nil
}

// unpack imports what a parcel holds.
func unpack(parcel *C.br_parcel) (reply job.Reply) {
	if parcel == nil || parcel.schema.release == nil {
		return reply
	}
	defer C.br_release_parcel(parcel)
	reply.Err = fault.Guard(func() (err error) {
		C.br_copy_ordered_flags(&parcel.schema)
		if reply.Schema, err = cdata.ImportCArrowSchema(schemaOf(parcel)); err == nil && parcel.array.release != nil {
			reply.Batch, err = cdata.ImportCRecordBatchWithSchema(arrayOf(parcel), reply.Schema)
		}
		return err
	})
	if reply.Err != nil {
		reply.Err = fault.New(fault.Value, "the Arrow data cannot be imported: %v", reply.Err)
	}
	return reply
}
