package loopback

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// lookers bounds the work that a flood of connections can cause.
var lookers = make(chan struct{}, 4)

func holderOf(ctx context.Context, s socket) (holder, error) {
	select {
	case lookers <- struct{}{}:
		defer func() { <-lookers }()
	case <-ctx.Done():
		return unlisted, ctx.Err()
	}
	if runtime.GOOS == "linux" {
		return holderByProc(s)
	}
	return holderByLsof(ctx, s)
}

// holderByProc does without netlink, which sandboxes and hardened services often deny.
//
//nolint:staticcheck // procfs would have netlink used
func holderByProc(s socket) (holder, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return unlisted, err
	}
	listed, err := proc.NetTCP()
	if err != nil {
		return unlisted, err
	}
	// An IPv6 socket may have an IPv4 connection, as Java's do.
	listed6, err := proc.NetTCP6()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unlisted, err
	}
	for _, line := range append(listed, listed6...) {
		// A socket that no process has open has no inode, and may be listed as root's.
		if line.Inode == 0 || s != (socket{join(line.LocalAddr, line.LocalPort), join(line.RemAddr, line.RemPort)}) {
			continue
		}
		if line.UID == uint64(os.Geteuid()) {
			return thisUser, nil
		}
		return anotherUser, nil
	}
	return unlisted, nil
}

func join(ip net.IP, port uint64) netip.AddrPort {
	address, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}

// holderByLsof is for systems with no /proc. It sees only this user's sockets.
func holderByLsof(ctx context.Context, s socket) (holder, error) {
	program := "lsof"
	if runtime.GOOS == "darwin" {
		program = "/usr/sbin/lsof" // which is not on every PATH
	}
	listed, err := exec.CommandContext(ctx, program, "-nP", "-Fn", "-a", "-iTCP", "-u", strconv.Itoa(os.Geteuid())).Output()
	if err != nil && !errors.As(err, new(*exec.ExitError)) { // it exits with 1 if it finds none
		return unlisted, err
	}
	if slices.Contains(strings.Fields(string(listed)), fmt.Sprintf("n%v->%v", s.local, s.remote)) {
		return thisUser, nil
	}
	return unlisted, nil
}
