package config

import "time"

// Hooks tell a program what its instance is doing. Any may be nil. They are called
// from the engine's own goroutines, several at once, and must return quickly.
type Hooks struct {
	// OnServe is given the URL of the instance's HTTP server, once it listens.
	OnServe func(url string)
	// OnRebalance is given the instance's tasks after each rebalance.
	OnRebalance func(active, standby []Task)
	// OnCommit is called after each commit.
	OnCommit func(Commit)
	// OnRestore is called when a task with stores has brought them up to date.
	OnRestore func(Restore)
}

// A Task is one stage of the topology on one partition number.
type Task struct {
	Stage     string
	Partition int32
}

// A Commit is work that has become durable.
type Commit struct {
	// Records counts those that came from the app's inputs.
	Records int64
	Took    time.Duration
}

// A Restore is a task's replay of its changelogs.
type Restore struct {
	Task    Task
	Records int64
	Took    time.Duration
}
