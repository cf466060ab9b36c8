package config_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/weirstream/weir/config"
)

func TestRedisURLs(t *testing.T) {
	one := []string{"cache:6379"}
	for text, want := range map[string]config.Redis{
		"redis://cache":                                 {Addrs: one},
		" REDIS://cache:6379/\n":                        {Addrs: one},
		"redis://[::1]/3":                               {Addrs: []string{"[::1]:6379"}, DB: 3},
		"redis://:p@s/s?#:%25@cache":                    {Addrs: one, Password: "p@s/s?#:%"},
		"rediss://app:@cache?password_file=/p&ca=/a":    {Addrs: one, TLS: true, User: "app", PasswordFile: "/p", CAFile: "/a"},
		"redis+sentinel://a, b:1/2?master=main":         {Addrs: []string{"a:26379", "b:1"}, Master: "main", DB: 2},
		"rediss+cluster://u:p@a:1,b:2?cert=c.pem&key=k": {Addrs: []string{"a:1", "b:2"}, Cluster: true, TLS: true, User: "u", Password: "p", CertFile: "c.pem", KeyFile: "k"},
	} {
		if got, err := config.ParseRedis(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestBadRedisURLsNameTheFixButNotThePassword(t *testing.T) {
	for text, want := range map[string]string{
		"cache:6379":                           "begins with redis://",
		"http://:hunter2@cache":                "begins with redis://",
		"redis://hunter2@cache":                ":PASSWORD@",
		"redis://:hunter2%@cache":              "%25",
		"redis://user:hunter2":                 "HOST:PORT",
		"redis://:hunter2@":                    "HOST:PORT",
		"redis://cache/hunter2":                "number",
		"redis://cache?password=hunter2":       "password_file",
		"redis://:hunter2@a,b":                 "redis+cluster://",
		"redis+sentinel://:hunter2@a":          "master=NAME",
		"redis+cluster://:hunter2@a/1":         "database 0",
		"redis://:hunter2@a?ca=x":              "rediss",
		"rediss://:hunter2@a?cert=x":           "go together",
		"redis://:hunter2@a?password_file=/pw": "not both",
	} {
		_, err := config.ParseRedis(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v; want a mention of %q and none of the password", text, err, want)
		}
	}
}

func TestRedisPasswordIsNeverPrinted(t *testing.T) {
	settings := config.Default("app")
	if err := settings.Redis.UnmarshalText([]byte("rediss+sentinel://u:hunter2@a,b/2?master=m")); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v", settings, settings, settings)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "redis", settings.Redis)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "redis", settings.Redis)
	if text := out.String(); strings.Contains(text, "hunter2") || strings.Count(text, "rediss+sentinel://u:xxxxx@a:26379,b:26379/2?master=m") != 5 {
		t.Error(text)
	}
}
