package main

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestEveryCommandLogsIn(t *testing.T) {
	program, certificate := testrig.Build(t, "./examples/mskiam"), testrig.Certificate(t)
	cluster := testrig.Fake(t, kfake.TLS(testrig.Mutual(certificate)))
	logins := testrig.AcceptLogins(cluster, `{"version":"2020_10_22"}`)
	t.Setenv("AWS_REGION", "eu-west-1") // which a real broker's name has
	weir := func(args ...string) string {
		t.Setenv("MSK_CREDENTIALS_FILE", testrig.File(t, `{"Version":1,"AccessKeyId":"for-`+args[0]+`","SecretAccessKey":"sesame"}`))
		before := len(logins())
		p := testrig.Start(t, program, append(args, "--brokers", cluster.ListenAddrs()[0], "--state-dir", t.TempDir(),
			"--tls-ca", certificate, "--tls-cert", certificate, "--tls-key", certificate)...)
		if code := p.Wait(time.Minute); code != 0 || len(logins()) == before {
			t.Fatalf("%s exited with %d, after %d logins", args[0], code, len(logins())-before)
		}
		if login := logins()[len(logins())-1]; !strings.HasPrefix(login, "AWS_MSK_IAM ") || !strings.Contains(login, `"for-`+args[0]+"/") || strings.Contains(login, "sesame") {
			t.Errorf("%s logged in with %s", args[0], login)
		}
		return p.Stdout()
	}
	weir("load", testrig.File(t, "the cat and the hat"))
	weir("run", "--until-end")
	if counts := weir("tail", "--until-end"); !strings.Contains(counts, `{"word":"the","count":2}`) {
		t.Errorf("the counts are %s", counts)
	}
	weir("status")
	weir("dlq")
	weir("gen", "--count", "1")
}
