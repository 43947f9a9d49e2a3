// Package produce wraps core's rules for a producer: its settings, and when its partition counts change.
package produce

/*
#cgo !kpart_dynamic pkg-config: kpart-static
#cgo kpart_dynamic pkg-config: kpart
#include <kpart.h>
*/
import "C"

import (
	"encoding/json"
	"maps"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"kpart/kpartconfluent/internal/capi"
)

// Options are core's options.
type Options struct {
	Settings  map[string]string `json:"settings"`
	Builds    bool              `json:"builds"`
	Pinned    map[string]int32  `json:"pinned"`
	RefreshMs int               `json:"refresh_ms"`
	TimeoutMs int               `json:"timeout_ms"`
}

// Setup says how to build the clients.
type Setup struct {
	Settings map[string]string // To set on the producer
	Exact    bool              // Whether it then places every record by itself
	Lookup   map[string]string // The whole configuration of the lookup client
}

// A Step is what to do next. Its Kind says which fields count.
type Step struct {
	Kind, Topic, Text    string
	Lookup               bool
	Ms                   int
	TimeoutMs            int `json:"timeout_ms"`
	Ticket               uint64
	Code                 int
	Count, Before, After int32
}

// Fields are the arguments of a call.
type Fields = map[string]any

// A Router is safe for concurrent use.
type Router struct {
	raw     *C.kpart_router
	started time.Time
	calling sync.Mutex // A call's result lasts only until the next
}

// NewRouter refuses a bad pin, and a setting that conflicts with the scheme.
func NewRouter(scheme int32, options Options) (*Router, error) {
	var raw *C.kpart_router
	if _, err := capi.Call(func() C.int32_t { return C.kpart_router_new(C.int32_t(scheme), asJSON(options), &raw) }); err != nil {
		return nil, err
	}
	router := &Router{raw: raw, started: time.Now()}
	runtime.AddCleanup(router, func(raw *C.kpart_router) { C.kpart_router_free(raw) }, raw)
	return router, nil
}

// Call makes one of core's calls, and decodes its result into result, which may be nil.
func (r *Router) Call(name string, fields Fields, result any) error {
	r.calling.Lock()
	defer r.calling.Unlock()
	call := Fields{"call": name}
	maps.Copy(call, fields)
	var text *C.char
	if _, err := capi.Call(func() C.int32_t { return C.kpart_router_call(r.raw, asJSON(call), r.now(), &text) }); err != nil {
		return err
	}
	return json.Unmarshal([]byte(C.GoString(text)), &result)
}

// Watch notes a keyed send, and reports whether a step is due.
func (r *Router) Watch(topic string) bool {
	due := C.kpart_router_watch(r.raw, (*C.uint8_t)(unsafe.StringData(topic)), C.size_t(len(topic)), r.now()) != 0
	runtime.KeepAlive(r)
	return due
}

func (r *Router) now() C.int64_t {
	return C.int64_t(time.Since(r.started).Milliseconds())
}

func asJSON(value any) *C.char {
	text, _ := json.Marshal(value) // Strings and numbers cannot fail, and core refuses an empty text.
	return (*C.char)(unsafe.Pointer(&append(text, 0)[0]))
}
