package bench

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/pace"
)

const (
	maxInstances = 16
	longestHop   = 2 * time.Second
)

// knobs are a cell's values, read.
type knobs struct {
	rate     pace.Rate
	skew     float64
	count    int // of instances
	loseDisk bool
	// commitInterval is how far behind an instance may be and still be keeping up.
	commitInterval time.Duration
	args           []string
}

// Check refuses a cell that cannot be run.
func (r *Runner) Check(cell Cell) error {
	_, err := r.read(cell)
	return err
}

func (r *Runner) read(cell Cell) (k knobs, err error) {
	var problems []error
	require := func(ok bool, knob, what string) {
		if !ok {
			problems = append(problems, fmt.Errorf("%s is %q: it must be %s", knob, cell[knob], what))
		}
	}
	duration := func(knob string) time.Duration {
		d, _ := time.ParseDuration(cell[knob])
		require(d >= time.Millisecond, knob, "a time such as 500ms or 10s")
		return d
	}
	k.rate, err = pace.ParseRate(cell[Rate])
	problems = append(problems, err, new(config.Guarantee).UnmarshalText([]byte(cell["guarantee"])))
	k.skew, err = strconv.ParseFloat(cell[Skew], 64)
	require(err == nil && k.skew >= 0 && k.skew <= feed.MaxSkew, Skew, "from 0 to 5")
	k.count, _ = strconv.Atoi(cell[Instances])
	require(k.count >= 1 && k.count <= maxInstances, Instances, fmt.Sprint("from 1 to ", maxInstances))
	k.loseDisk = cell[Fault] == LoseDisk
	require(k.loseDisk || cell[Fault] == Kill, Fault, Kill+" or "+LoseDisk)
	require(cmp.Or(cell[Redis], "off") == "off" || cell[Redis] == "on" && r.Settings.Redis.Given(), Redis, "off or, given --redis, on")

	k.commitInterval = duration("commit-interval")
	k.args = []string{"--guarantee", cell["guarantee"], "--commit-interval", cell["commit-interval"], "--checkpoint-interval", duration("checkpoint-interval").String()}
	if cell[Redis] == "off" {
		k.args = append(k.args, "--redis", "off")
	}
	if cell[Window] != "" {
		k.args = append(k.args, "--set", "window="+cell[Window])
		window := duration(Window)
		if r.FixHop {
			k.args = append(k.args, "--set", "hop="+max(min(window/5, longestHop).Truncate(time.Millisecond), time.Millisecond).String())
		}
	}
	return k, errors.Join(problems...)
}
