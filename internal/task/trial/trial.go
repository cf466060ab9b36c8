// Package trial tells a bad version of an app from bad records.
//
// Dead letters are for bad records. If a version of the app has yet to process one record
// at an entry, and Length have failed there, the fault is the app's: it would send
// all of its input to the letters, and look healthy. So it stops. The verdict is kept in
// the manifest, or each restart would spend as many records again, and a burst of bad
// ones that met a restart would stop a sound app.
package trial

import (
	"sync"
	"time"
)

// Length is how many records must fail.
const Length = 1000

// A Verdict says how a version has fared at an entry.
type Verdict struct {
	Passed bool `json:"passed,omitempty"`
	// Failures counts up to Length, until it has passed.
	Failures int `json:"failures,omitempty"`
}

// Trials are shared by an instance's tasks.
type Trials struct {
	// Patience is how long the other partitions have to show that the version is sound.
	Patience time.Duration
	// Changed, if set, is called when an entry has passed. It must not block.
	Changed func()

	mu      sync.Mutex
	byEntry map[string]*trial
}

type trial struct {
	Verdict
	doubtedAt int64
}

func (ts *Trials) of(entry string) *trial {
	if ts.byEntry == nil {
		ts.byEntry = map[string]*trial{}
	}
	if ts.byEntry[entry] == nil {
		ts.byEntry[entry] = new(trial)
	}
	return ts.byEntry[entry]
}

// Pass notes that a record has been processed.
func (ts *Trials) Pass(entry string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.of(entry); !t.Passed {
		t.Verdict = Verdict{Passed: true}
		if ts.Changed != nil {
			ts.Changed()
		}
	}
}

// An Outcome is what a failure comes to.
type Outcome int

// The outcomes.
const (
	Tolerated Outcome = iota // the record is to blame
	Doubtful                 // it is too early to say
	Condemned                // the version is
)

// Fail notes that a record has failed, at a time in milliseconds.
func (ts *Trials) Fail(entry string, now int64) Outcome {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.of(entry)
	if !t.Passed {
		t.Failures = min(t.Failures+1, Length)
	}
	if t.Failures < Length {
		return Tolerated
	}
	if t.doubtedAt == 0 {
		t.doubtedAt = now
	}
	if now-t.doubtedAt < ts.Patience.Milliseconds() {
		return Doubtful
	}
	return Condemned
}

// Exchange takes in the verdicts of other runs and instances, and returns those of its
// own that they lack.
func (ts *Trials) Exchange(known map[string]Verdict) (news map[string]Verdict) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for entry, verdict := range known {
		if t := ts.of(entry); !t.Passed && (verdict.Passed || verdict.Failures > t.Failures) {
			t.Verdict = verdict
		}
	}
	news = map[string]Verdict{}
	for entry, t := range ts.byEntry {
		if t.Verdict != known[entry] {
			news[entry] = t.Verdict
		}
	}
	return news
}
