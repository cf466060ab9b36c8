package pages

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
)

type settings = *config.Settings

// "In Go, the same settings are the fields of config.Settings." Each entry is some
// flags, and whether the fields have what those say.
var flags = map[string]func(settings) bool{
	"--brokers 127.0.0.1:1 --app-id orders --topics sales=in --partitions 7": func(s settings) bool {
		return reflect.DeepEqual(s.Brokers, []string{"127.0.0.1:1"}) && s.AppID == "orders" && s.Topics["sales"] == "in" && s.Partitions == 7
	},
	"--partitioner sales=murmur2 --guarantee exactly-once --on-error dlq --on-gap stop --sasl-mechanism none": func(s settings) bool {
		return s.Partitioners["sales"] == config.Murmur2 && s.Guarantee == config.ExactlyOnce && s.OnError == config.DeadLetter &&
			s.OnGap == config.StopOnGap && s.SASL.Mechanism == config.NoSASL
	},
	"--partitioner sales=crc32 --guarantee at-least-once --on-error stop --on-gap skip --start latest": func(s settings) bool {
		return s.Partitioners["sales"] == config.CRC32 && s.Guarantee == config.AtLeastOnce && s.OnError == config.StopOnError &&
			s.OnGap == config.SkipGap && s.Start.Latest
	},
	"--partitioner sales=fnv --guarantee at-most-once --on-error skip --start 1970-01-01T00:01:00Z": func(s settings) bool {
		return s.Partitioners["sales"] == config.FNV && s.Guarantee == config.AtMostOnce && s.OnError == config.SkipOnError &&
			s.Start.Time.Unix() == 60
	},
	"--stamp-input-time --commit-interval 250ms --backlog-commit-interval 2s --threads 3 --memory 512MiB --max-rate 50": func(s settings) bool {
		return s.StampInputTime && s.CommitInterval == 250*time.Millisecond && s.BacklogCommitInterval == 2*time.Second &&
			s.Threads == 3 && s.Memory == 512<<20 && s.MaxRate == 50
	},
	"--state-dir state --instance-id one --checkpoint-interval 9s --standbys 1 --keep-place --session-timeout 8s": func(s settings) bool {
		return s.StateDir == "state" && s.InstanceID == "one" && s.CheckpointInterval == 9*time.Second &&
			s.Standbys == 1 && s.KeepPlace && s.SessionTimeout == 8*time.Second
	},
	"--redis redis://127.0.0.1:1/2 --idle-timeout 1m --idle-advance --max-future 1h": func(s settings) bool {
		return reflect.DeepEqual(s.Redis, must(config.ParseRedis("redis://127.0.0.1:1/2"))) &&
			s.IdleTimeout == time.Minute && s.IdleAdvance && s.MaxFuture == time.Hour
	},
	"--tls --tls-ca ca --tls-cert cert --tls-key key": func(s settings) bool {
		return s.TLS == config.TLS{Enabled: true, CAFile: "ca", CertFile: "cert", KeyFile: "key"}
	},
	"--sasl-mechanism plain --sasl-user ann --sasl-password-file secret": func(s settings) bool {
		return s.SASL == config.SASL{Mechanism: config.Plain, User: "ann", PasswordFile: "secret"}
	},
	"--sasl-mechanism scram-sha-256 --sasl-user ann --sasl-password-file secret": func(s settings) bool { return s.SASL.Mechanism == config.ScramSHA256 },
	"--sasl-mechanism scram-sha-512 --sasl-user ann --sasl-password-file secret": func(s settings) bool { return s.SASL.Mechanism == config.ScramSHA512 },
	"--sasl-mechanism oauthbearer --sasl-password-file secret":                   func(s settings) bool { return s.SASL.Mechanism == config.OAuthBearer },
	"--http 127.0.0.1:1 --advertise https://127.0.0.1:1 --http-token-file token --http-cert cert --http-key key --http-ca ca --pprof": func(s settings) bool {
		return s.HTTP == config.HTTP{
			Addr: "127.0.0.1:1", Advertise: "https://127.0.0.1:1", TokenFile: "token", CertFile: "cert", KeyFile: "key", CAFile: "ca", Pprof: true,
		}
	},
}

// flagsEnv makes the test binary a program that judges its settings, and exits before
// it uses them.
const flagsEnv = "MANUAL_FLAGS"

func TestMain(m *testing.M) {
	if given, isChild := os.LookupEnv(flagsEnv); isChild {
		cli.Main(cli.App{Name: "app", Topology: func(t *processor.Topology) { show(sales.Read(t)) }, Configure: func(s settings) {
			fmt.Print(flags[given](s))
			os.Exit(0)
		}})
	}
	os.Exit(m.Run())
}

func TestEachFlagIsAField(t *testing.T) {
	for given := range flags {
		cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields("describe "+given)...)
		cmd.Env, cmd.Stderr = []string{flagsEnv + "=" + given}, t.Output()
		if verdict, err := cmd.Output(); err != nil || string(verdict) != "true" {
			t.Errorf("%s: %s %v", given, verdict, err)
		}
	}
}
