package task

import (
	"log/slog"
	"time"

	"github.com/weirstream/weir/config"
)

// A Policy is the part of an instance's settings that tasks and operators read.
type Policy struct {
	OnError                config.ErrorPolicy
	OnGap                  config.GapPolicy
	IdleTimeout, MaxFuture time.Duration
	StampInputTime         bool
	Log                    *slog.Logger
}

// PolicyOf copies the settings, so a later change to them reaches no task.
func PolicyOf(s *config.Settings) Policy {
	return Policy{
		OnError: s.OnError, OnGap: s.OnGap,
		IdleTimeout: s.IdleTimeout, MaxFuture: s.MaxFuture, StampInputTime: s.StampInputTime, Log: s.Log(),
	}
}
