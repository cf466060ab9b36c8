package testrig

import (
	"cmp"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Postgres is a PostgreSQL server that is ready for logical replication. Its superuser and
// its database are both "postgres", and it takes any password.
type Postgres struct {
	t          testing.TB
	host, port string
	bin, dir   string
	owner      *syscall.Credential // nil unless the test runs as root
	args       []string
	process    *Process
}

// StartPostgres starts a server for this test, with any extra settings, such as "work_mem=1MB".
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	host, port, err := net.SplitHostPort(FreeAddr(t))
	check(t, "start PostgreSQL", err)
	p := &Postgres{t: t, host: host, port: port, bin: postgresPrograms(t), owner: postgresOwner(t)}
	p.dir, err = os.MkdirTemp("", "weir-postgres-") // another user could not reach t.TempDir
	check(t, "make PostgreSQL's folder", err)
	t.Cleanup(func() { _ = os.RemoveAll(p.dir) })
	if p.owner != nil {
		check(t, "give PostgreSQL its folder", os.Chown(p.dir, int(p.owner.Uid), int(p.owner.Gid)))
	}
	check(t, "run initdb", run(p.command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")))
	defaults := []string{
		"listen_addresses=" + host, "port=" + port, "unix_socket_directories=", "dynamic_shared_memory_type=mmap",
		"shared_buffers=32MB", "wal_level=logical", "max_replication_slots=16", "max_wal_senders=16",
	}
	for _, setting := range append(defaults, settings...) {
		p.args = append(p.args, "-c", setting)
	}
	p.start()
	return p
}

// postgresPrograms returns their folder. Debian keeps it off the PATH.
func postgresPrograms(t testing.TB) string {
	t.Helper()
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		check(t, "find PostgreSQL", err)
		return filepath.Dir(initdb)
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is sound
	if len(found) == 0 {
		t.Fatal("this test needs PostgreSQL's server: install it, or put its initdb on the PATH")
	}
	return filepath.Dir(slices.Max(found))
}

// postgresOwner finds a user for the server, which will not run as root.
func postgresOwner(t testing.TB) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	owner, err := user.Lookup("postgres")
	if err != nil {
		owner, err = user.Lookup("nobody")
	}
	check(t, "find a user for PostgreSQL", err)
	uid, uidErr := strconv.ParseUint(owner.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(owner.Gid, 10, 32)
	check(t, "find a user for PostgreSQL", cmp.Or(uidErr, gidErr))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), append([]string{"-D", p.dir}, args...)...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: p.owner}
	cmd.Env = append(os.Environ(), "LC_ALL=C") // its log is read
	return cmd
}

func (p *Postgres) start() {
	p.t.Helper()
	p.process = StartCmd(p.t, p.command("postgres", p.args...))
	p.t.Cleanup(p.Stop) // ahead of the kill, which would leave its other processes behind
	check(p.t, "start PostgreSQL", p.process.child.await(func() error {
		if !strings.Contains(p.process.Stderr(), "ready to accept connections") {
			return errors.New("it does not accept connections")
		}
		return nil
	}))
}

// Host returns the server's address, without the port.
func (p *Postgres) Host() string { return p.host }

// Port returns the server's port.
func (p *Postgres) Port() string { return p.port }

// URL returns what a driver connects to, as the superuser.
func (p *Postgres) URL() string {
	return "postgres://postgres@" + net.JoinHostPort(p.host, p.port) + "/postgres?sslmode=disable"
}

// Stop ends the server as a crash would: the next start recovers from its log.
func (p *Postgres) Stop() {
	p.t.Helper()
	if p.process.Running() {
		p.process.Signal(syscall.SIGQUIT)
		p.process.Wait(patience)
	}
}

// Restart stops the server if it runs, and starts it on the same port and folder.
func (p *Postgres) Restart() {
	p.t.Helper()
	p.Stop()
	p.start()
}
