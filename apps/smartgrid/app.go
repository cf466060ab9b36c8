package smartgrid

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
)

// App returns SmartGrid for the command line.
func App() cli.App {
	s := &settings{slice: time.Minute, day: 24 * time.Hour, history: 30, window: time.Hour, grace: 2 * time.Second}
	return cli.App{
		Name:     "smartgrid",
		Summary:  "load forecasts and outliers from smart plugs (DEBS 2014)",
		Topology: s.topology,
		Params: feed.Params{
			feed.NewParam(&s.slice, "slice", "the span of a forecast"),
			feed.NewParam(&s.day, "day", "how often load repeats; a multiple of slice"),
			feed.NewParam(&s.history, "history", "how many days a forecast looks back"),
			feed.NewParam(&s.window, "window", "the length of a window for outliers"),
			feed.NewParam(&s.hop, "hop", "how often a window starts; by default a sixtieth of it, and at least 1s"),
			feed.NewParam(&s.grace, "grace", "how long to wait for readings that are out of order"),
		},
		Validate:  s.validate,
		Parser:    parse,
		Generator: feed.Generator{Keys: 2125, Rate: 2 * 2125, New: generate},
	}
}

// maxHistory keeps a plug's past averages for one time of day in one small value.
const maxHistory = 10_000

type settings struct {
	slice, day         time.Duration
	history            int
	window, hop, grace time.Duration
}

func (s *settings) advance() time.Duration {
	if s.hop == 0 {
		return max(s.window/60, time.Second).Truncate(time.Millisecond)
	}
	return s.hop
}

func (s *settings) validate() error {
	for _, d := range []time.Duration{s.slice, s.day, s.window, s.hop, s.grace} {
		if d < 0 || d%time.Millisecond != 0 {
			return fmt.Errorf("a duration of %v cannot be used: give whole milliseconds, not below zero", d)
		}
	}
	switch {
	case s.slice < time.Second || s.window < time.Second:
		return errors.New("slice and window must be at least 1s, as readings are stamped in seconds")
	case s.day%s.slice != 0 || s.day/s.slice < 2:
		return fmt.Errorf("day (%v) must be two or more whole slices (%v)", s.day, s.slice)
	case s.history < 0 || s.history > maxHistory:
		return fmt.Errorf("history (%d) must be from 0 to %d days", s.history, maxHistory)
	case s.advance() > s.window:
		return fmt.Errorf("hop (%v) must not be longer than window (%v)", s.advance(), s.window)
	case s.window/s.advance() > maxOverlap:
		return fmt.Errorf("window (%v) must not be more than %d hops (%v)", s.window, maxOverlap, s.advance())
	}
	return nil
}
