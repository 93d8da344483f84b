package s3test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"time"
)

// A Plan says what the proxy does to requests.
type Plan struct {
	DelayMs int `json:"delay_ms"`
	// A request meets the first of the faults that matches it, and is not used up.
	Faults []Fault `json:"faults"`
}

// A Fault is something that goes wrong.
type Fault struct {
	// Match is a regular expression for the start of a line such as "PUT /bucket/key?partNumber=1".
	Match string `json:"match"`
	// So many requests that match are let through first. Then so many meet the fault, or all if that is 0.
	Skip  int `json:"skip"`
	Times int `json:"times"`

	// Status, unless 0, is the answer in place of the store's, with the error's Code and the bucket's Region.
	Status int    `json:"status"`
	Code   string `json:"code"`
	Region string `json:"region"`
	Do     Action `json:"do"`
	// Strip takes headers out of the request, as if the store did not know them.
	Strip []string `json:"strip"`
}

// An Action is a way for a connection to fail.
type Action string

// The actions.
const (
	Reset Action = "reset" // before the store sees the request
	Lose  Action = "lose"  // the same, after the store has done it
	Cut   Action = "cut"   // after half of the answer's body
	Hang  Action = "hang"  // no answer, until the client gives up
)

// A Tally is what has come to the proxy.
type Tally struct {
	// Requests has a line for each, as Fault.Match sees it.
	Requests []string `json:"requests"`
	// BytesSent counts the bodies of answers.
	BytesSent int64 `json:"bytes_sent"`
	// MostAtOnce is the greatest number of requests that were under way.
	MostAtOnce int `json:"most_at_once"`
	// RoundTrips is the longest chain of requests in which each began after the last had ended.
	RoundTrips int `json:"round_trips"`
}

// A Proxy stands in front of a store. Another process steers it by posting a Plan to /_plan, which returns the Tally.
type Proxy struct {
	upstream http.Handler

	mu       sync.Mutex
	plan     Plan
	patterns []*regexp.Regexp
	matched  []int
	tally    Tally
	underWay int
}

// Follow starts on another plan, and returns the tally of the last.
func (p *Proxy) Follow(plan Plan) Tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	tally := p.tally
	p.plan, p.patterns, p.matched, p.tally = plan, nil, make([]int, len(plan.Faults)), Tally{Requests: []string{}}
	for _, fault := range plan.Faults {
		p.patterns = append(p.patterns, regexp.MustCompile("^(?:"+fault.Match+")"))
	}
	return tally
}

// Inject is Follow for a plan without delay.
func (p *Proxy) Inject(faults ...Fault) Tally { return p.Follow(Plan{Faults: faults}) }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/_plan" {
		var plan Plan
		decoder := json.NewDecoder(r.Body)
		if decoder.DisallowUnknownFields(); decoder.Decode(&plan) != nil {
			http.Error(w, "that is no plan", http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(p.Follow(plan))
		return
	}

	delay, fault := p.begin(r.Method + " " + r.URL.Path + "?" + r.URL.RawQuery)
	var trip int
	p.count(func() { trip = p.tally.RoundTrips + 1 })
	defer p.count(func() {
		p.underWay--
		p.tally.RoundTrips = max(p.tally.RoundTrips, trip)
	})
	time.Sleep(delay)
	for _, header := range fault.Strip {
		r.Header.Del(header)
	}
	if fault.Status == 0 && fault.Do == "" {
		p.upstream.ServeHTTP(countingWriter{w, p}, r)
		return
	}
	p.fail(w, r, fault)
}

func (p *Proxy) begin(line string) (time.Duration, Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.underWay++
	p.tally.Requests = append(p.tally.Requests, line)
	p.tally.MostAtOnce = max(p.tally.MostAtOnce, p.underWay)

	delay := time.Duration(p.plan.DelayMs) * time.Millisecond
	for i, fault := range p.plan.Faults {
		if !p.patterns[i].MatchString(line) {
			continue
		}
		p.matched[i]++
		if nth := p.matched[i] - fault.Skip; nth > 0 && (fault.Times == 0 || nth <= fault.Times) {
			return delay, fault
		}
	}
	return delay, Fault{}
}

func (p *Proxy) count(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Proxy) fail(w http.ResponseWriter, r *http.Request, fault Fault) {
	answer := httptest.NewRecorder()
	if fault.Do == Lose || fault.Do == Cut {
		p.upstream.ServeHTTP(answer, r)
	}
	_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that has gone.

	switch fault.Do {
	case "":
		refuse(w, fault.Status, fault.Code, fault.Region)
		return
	case Hang:
		<-r.Context().Done()
	case Cut:
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = countingWriter{w, p}.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
	}
	panic(http.ErrAbortHandler)
}

func refuse(w http.ResponseWriter, status int, code, region string) {
	if region != "" {
		w.Header().Set("X-Amz-Bucket-Region", region)
	}
	w.WriteHeader(status)
	if code != "" {
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>as planned</Message></Error>", code)
	}
}

type countingWriter struct {
	http.ResponseWriter
	proxy *Proxy
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.proxy.count(func() { w.proxy.tally.BytesSent += int64(len(data)) })
	return w.ResponseWriter.Write(data)
}
