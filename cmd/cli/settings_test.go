package cli

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/config"
)

func (s *shell) settings(args ...string) (config.Settings, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	sources := addSettingFlags(flags, runOnly)
	if err := flags.Parse(args); err != nil {
		s.Fatal(err)
	}
	o := options{Settings: config.Default("app")}
	err := sources.apply(o.settings(), func(name string) string { return s.env[name] })
	return o.Settings, err
}

func TestEachSourceSetsTheSameFields(t *testing.T) {
	s := newShell(t)
	want := config.Default("shop")
	want.Brokers, want.InstanceID, want.StateDir = []string{"a:1", "b:2"}, "007", "some dir"
	want.ReplicationFactor, want.TopicConfigs = 2, map[string]string{"segment.ms": "1000", "compression.type": "zstd"}
	want.Topics, want.Partitioners = map[string]string{"input": "in", "output": "out"}, map[string]config.Partitioner{"in": config.CRC32}
	want.Start.Time, want.OnGap, want.OnError = time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC), config.SkipGap, config.StopOnError
	want.Guarantee, want.Partitions, want.Threads, want.Memory, want.MaxRate = config.AtMostOnce, 7, 33, 3<<29, 2.5
	want.CommitInterval, want.BacklogCommitInterval, want.CheckpointInterval = 1e6, 2e6, 3e6
	want.SessionTimeout, want.IdleTimeout, want.MaxFuture = 4e9, 0, time.Hour
	want.Standbys, want.KeepPlace, want.IdleAdvance = 2, true, true
	want.Redis = config.Redis{Addrs: []string{"c:3"}}

	var flags []string
	var yaml string
	env := map[string]string{}
	for name, text := range map[string]string{
		"app-id": "shop", "redis": "redis://c:3", "brokers": "a:1,b:2", "instance-id": "007", "state-dir": "some dir",
		"replication-factor": "2", "topic-config": "segment.ms=1000,compression.type=zstd",
		"topics": "input=in,output=out", "partitioner": "in=crc32", "start": "2026-01-31T09:00:00Z", "on-gap": "skip", "on-error": "stop",
		"guarantee": "at-most-once", "partitions": "7", "threads": "33", "memory": "1.5GiB", "max-rate": "2.5",
		"commit-interval": "1ms", "backlog-commit-interval": "2ms", "checkpoint-interval": "3ms",
		"session-timeout": "4s", "idle-timeout": "0", "max-future": "1h", "standbys": "2", "keep-place": "true", "idle-advance": "yes",
	} {
		flags, yaml = append(flags, "--"+name+"="+text), yaml+name+": "+text+"\n"
		env["WEIR_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = text
	}
	check := func(source string, env map[string]string, args ...string) {
		s.env = env
		if got, err := s.settings(args...); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("from %s: %v\ngot  %+v\nwant %+v", source, err, got, want)
		}
	}
	check("flags", nil, flags...)
	check("the environment", env)
	check("a file", nil, "--config", s.file("weir.yaml", yaml))
}

func TestFlagsWinOverTheEnvironmentAndThatOverTheFile(t *testing.T) {
	s := newShell(t)
	s.env["WEIR_CONFIG"] = s.file("weir.yaml", "\ufeffthreads: 1\r\npartitions: 1\r\nApp_ID: file\r\nmemory:\r\n"+
		"brokers:\r\n  - a:1\r\n  - b:2\r\ntopics:\r\n  input: file\r\n  output: file\r\n")
	s.env["WEIR_THREADS"], s.env["WEIR_PARTITIONS"] = "2", "2"
	got, err := s.settings("--threads", "3", "--topics", "output=flag", "--topics", "dlq=flag")
	if err != nil || got.Threads != 3 || got.Partitions != 2 || got.AppID != "file" || got.Memory != 256<<20 || len(got.Brokers) != 2 ||
		!reflect.DeepEqual(got.Topics, map[string]string{"input": "file", "output": "flag", "dlq": "flag"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheIdleTimeoutIsATimeOrAuto(t *testing.T) {
	s := newShell(t)
	s.env["WEIR_IDLE_TIMEOUT"] = "1m"
	for text, want := range map[string]time.Duration{"auto": config.AutoIdle, "10s": 10 * time.Second, "0": 0} {
		if got, err := s.settings("--idle-timeout", text); err != nil || got.IdleTimeout != want || got.Validate() != nil {
			t.Errorf("%s gives %v, %v", text, got.IdleTimeout, err)
		}
	}
	if _, err := s.settings("--idle-timeout", "soon"); err == nil || !strings.Contains(err.Error(), "or auto") {
		t.Errorf("a word gives %v", err)
	}
	if got, _ := s.settings("--idle-timeout", "-1ns"); got.Validate() == nil {
		t.Error("a negative time is taken")
	}
}

func TestAFaultInTheFileIsPlaced(t *testing.T) {
	s := newShell(t)
	for content, want := range map[string]string{
		"threads: 2\nthreds: 3":        "weir.yaml:2: threds is not a setting",
		"threads: 2\nthreads: 3":       "weir.yaml:2: threads is given twice",
		"\nthreads: two":               `weir.yaml:2: threads: "two" is not a whole number`,
		"commit-interval: 100":         "a duration such as",
		"threads: [1, 2]":              "nested too deeply",
		"topics: {input: {a: b}}":      "nested too deeply",
		"threads=2":                    `lines such as "threads: 4"`,
		"topics:\n\tinput: orders":     "line 2 is indented with a tab",
		"```yaml\nthreads: 2\n```":     "line 1 is a Markdown fence",
		"threads:\u00a02\nmemory: 1GB": "line 1 has a no-break space",
		"topics:\n\u00a0input: orders": "weir.yaml:2 has a no-break space",
	} {
		if _, err := s.settings("--config", s.file("weir.yaml", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestEachSettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range new(options).settings() {
		if !strings.Contains(string(page), "`--"+s.name+"`") {
			t.Errorf("docs/settings.md does not have `--%s`", s.name)
		}
	}
}

func TestOAuthExtensionsKeepTheirCaseAndAreChecked(t *testing.T) {
	s := newShell(t)
	oauth := []string{"--sasl-mechanism", "oauthbearer", "--sasl-password-file", "token"}
	got, err := s.settings(append(oauth, "--config", s.file("weir.yaml", "sasl-extensions: {logicalCluster: lkc-1}"), "--sasl-extensions", "identityPoolId=a,b")...)
	if want := map[string]string{"logicalCluster": "lkc-1", "identityPoolId": "a,b"}; err != nil || !reflect.DeepEqual(got.SASLExtensions, want) {
		t.Errorf("got %v, %v", got.SASLExtensions, err)
	}
	for _, args := range [][]string{{"a=b"}, append([]string{"auth=b"}, oauth...), append([]string{"a1=b"}, oauth...), append([]string{"a="}, oauth...), append([]string{"a=\x01"}, oauth...)} {
		got, _ := s.settings(append([]string{"--sasl-extensions"}, args...)...)
		if err := got.Validate(); err == nil || !strings.Contains(err.Error(), "sasl-extensions") {
			t.Errorf("%q gave %v", args, err)
		}
	}
}
