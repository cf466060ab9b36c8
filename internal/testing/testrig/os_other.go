//go:build !linux

package testrig

import (
	"errors"
	"os/exec"
	"time"
)

// Only Linux has a parent-death signal; elsewhere test cleanup stops children.
func dieWithParent(*exec.Cmd) {}

func peakRSS(int) (int64, error) { return 0, errors.ErrUnsupported }

func cpuTime(int) (time.Duration, error) { return 0, errors.ErrUnsupported }
