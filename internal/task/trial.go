package task

import (
	"fmt"
	"sync"
	"time"
)

// Dead letters are for bad records. If a version of the app has yet to process one record
// at an entry, and trialLength have failed there, the fault is the app's: it would send
// all of its input to the letters, and look healthy. So it stops. The verdict is kept in
// the manifest, or each restart would spend as many records again, and a burst of bad
// ones that met a restart would stop a sound app.
const trialLength = 1000

// A Verdict says how a version has fared at an entry.
type Verdict string

// The verdicts. The manifest has these names.
const (
	Passed Verdict = "passed"
	Failed Verdict = "failed"
)

// Trials are shared by an instance's tasks.
type Trials struct {
	// Patience is how long the other partitions have to show that the version is sound.
	Patience time.Duration
	// Changed, if set, is called when there is a new verdict. It must not block.
	Changed func()

	mu      sync.Mutex
	byEntry map[string]*trial
}

type trial struct {
	verdict   Verdict
	failures  int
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

func (ts *Trials) reach(t *trial, verdict Verdict) {
	if t.verdict == verdict {
		return
	}
	t.verdict = verdict
	if ts.Changed != nil {
		ts.Changed()
	}
}

func (ts *Trials) pass(entry string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.reach(ts.of(entry), Passed)
}

func (ts *Trials) fail(entry string, now int64) ruling {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.of(entry)
	t.failures++
	if t.verdict == Passed || t.verdict == "" && t.failures < trialLength {
		return ruling{}
	}
	if t.doubtedAt == 0 {
		t.doubtedAt = now
	}
	if now-t.doubtedAt < ts.Patience.Milliseconds() {
		return ruling{wait: true}
	}
	ts.reach(t, Failed)
	return ruling{stop: fmt.Sprintf("the first %d records at %s have all failed under this version, so the fault is likely the app's: "+
		"mend it and resend the dead letters, or run with --on-error dlq to go on", trialLength, entry)}
}

// Exchange takes in the verdicts of other runs and instances, and returns those of its
// own that they lack.
func (ts *Trials) Exchange(known map[string]Verdict) (news map[string]Verdict) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for entry, verdict := range known {
		if t := ts.of(entry); t.verdict != Passed {
			t.verdict = verdict
		}
	}
	news = map[string]Verdict{}
	for entry, t := range ts.byEntry {
		if t.verdict != known[entry] {
			news[entry] = t.verdict
		}
	}
	return news
}
