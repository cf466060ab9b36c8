//go:build integration

package integration

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const password = "correct-horse"

// A securedCluster needs a client's certificate, a login and permissions.
type securedCluster struct {
	t                   *testing.T
	broker, certificate string
	admin               *kadm.Client
	cluster             *testrig.Cluster
}

func startSecured(t *testing.T) *securedCluster {
	const modules = "org.apache.kafka.common.security."
	c := &securedCluster{t: t, certificate: testrig.Certificate(t)}
	c.cluster = testrig.StartCluster(t, testrig.ClusterOptions{
		Protocol: "SASL_SSL",
		Properties: map[string]string{
			"ssl.keystore.type": "PEM", "ssl.keystore.location": c.certificate, "ssl.truststore.type": "PEM", "ssl.truststore.location": c.certificate,
			"listener.name.client.ssl.client.auth":                "required",
			"sasl.enabled.mechanisms":                             "SCRAM-SHA-256,SCRAM-SHA-512,PLAIN,OAUTHBEARER",
			"listener.name.client.scram-sha-256.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			"listener.name.client.scram-sha-512.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			"listener.name.client.plain.sasl.jaas.config":         modules + `plain.PlainLoginModule required user_admin="admin" user_app="` + password + `";`,
			"listener.name.client.oauthbearer.sasl.jaas.config":   modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
			"authorizer.class.name":                               "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                                         "User:ANONYMOUS;User:admin",
		},
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-256=[name=app,password=" + password + "]", "--add-scram", "SCRAM-SHA-512=[name=app,password=" + password + "]"},
	})
	c.broker = c.cluster.Addrs()[0]

	settings := config.Default("admin")
	settings.Brokers, settings.TLS = []string{c.broker}, config.TLS{CAFile: c.certificate, CertFile: c.certificate, KeyFile: c.certificate}
	settings.SASL = config.SASL{Mechanism: config.Plain, User: "admin", PasswordFile: testrig.File(t, "admin")}
	client, err := franz.Connect(t.Context(), &settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	c.admin = kadm.NewClient(client.Client)
	return c
}

// weir runs a command on word count, and returns all that it printed.
func (c *securedCluster) weir(wantCode int, command string, args ...string) string {
	c.t.Helper()
	p := testrig.Start(c.t, testrig.Build(c.t, "./cmd/weir"), append([]string{
		command, "wordcount", "--brokers", c.broker, "--state-dir", c.t.TempDir(), "--instance-id", "one", "--log-level", "debug",
		"--tls-ca", c.certificate, "--tls-cert", c.certificate, "--tls-key", c.certificate,
		"--sasl-mechanism", "SCRAM-SHA-512", "--sasl-user", "app", "--sasl-password-file", testrig.File(c.t, password+"\n"),
	}, args...)...)
	code, printed := p.Wait(appPatience), p.Stdout()+p.Stderr()
	if code != wantCode || strings.Contains(printed, password) {
		c.t.Fatalf("%s exited with %d, and printed:\n%s", command, code, printed)
	}
	return printed
}

func (c *securedCluster) expect(printed string, phrases ...string) {
	c.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(printed, phrase) {
			c.t.Errorf("%q is missing from:\n%s", phrase, printed)
		}
	}
}

func (c *securedCluster) allow(acls *kadm.ACLBuilder, pattern kadm.ACLPattern, operations ...kadm.ACLOperation) {
	acls.Allow("User:app").AllowHosts("*").ResourcePatternType(pattern).Operations(operations...)
	if _, err := c.admin.CreateACLs(c.t.Context(), acls); err != nil {
		c.t.Fatal(err)
	}
	testrig.Eventually(c.t, appPatience, func() error {
		described, err := c.admin.DescribeACLs(c.t.Context(), acls)
		if err == nil && len(described[len(described)-1].Described) == 0 {
			err = fmt.Errorf("the broker does not have the ACLs yet")
		}
		return err
	})
}

// The permissions are those of docs/security.md, given one at a time.
func TestWordCountOnASecuredCluster(t *testing.T) {
	t.Parallel()
	c := startSecured(t)
	c.expect(c.weir(1, "run", "--sasl-password-file", testrig.File(t, "wrong")), "refused the login", "--sasl-password-file")
	c.expect(c.weir(1, "run", "--tls-ca", testrig.Certificate(t)), "certificate is not trusted", "--tls-ca")

	c.expect(c.weir(1, "run"), "topic wordcount-input", "TOPIC_AUTHORIZATION_FAILED")
	c.allow(kadm.NewACLs().Topics("wordcount-"), kadm.ACLPatternPrefixed, kadm.OpRead, kadm.OpWrite, kadm.OpCreate, kadm.OpDelete, kadm.OpDescribeConfigs)
	c.expect(c.weir(1, "run"), "group wordcount", "GROUP_AUTHORIZATION_FAILED")
	c.allow(kadm.NewACLs().Groups("wordcount"), kadm.ACLPatternLiteral, kadm.OpRead)
	c.expect(c.weir(1, "run"), "transactional ID wordcount-one", "TRANSACTIONAL_ID_AUTHORIZATION_FAILED")
	c.allow(kadm.NewACLs().TransactionalIDs("wordcount-"), kadm.ACLPatternPrefixed, kadm.OpWrite)

	c.weir(0, "load", testrig.File(t, "the cat and the hat"))
	if log := c.weir(0, "run", "--until-end"); strings.Contains(log, "level=WARN") {
		t.Errorf("the permissions are not enough:\n%s", log)
	}

	encode := func(json string) string { return base64.RawURLEncoding.EncodeToString([]byte(json)) }
	token := encode(`{"alg":"none"}`) + "." + encode(fmt.Sprintf(`{"sub":"app","iat":%d,"exp":%d}`, time.Now().Unix()-60, time.Now().Unix()+3600)) + "."
	for mechanism, secret := range map[string]string{"scram-sha-512": password, "scram-sha-256": password, "plain": password, "oauthbearer": token} {
		c.expect(c.weir(0, "tail", "--until-end", "--sasl-mechanism", mechanism, "--sasl-password-file", testrig.File(t, secret)), `{"word":"the","count":2}`)
	}
	c.expect(c.weir(0, "tail", "--until-end", "--sasl-mechanism", "oauthbearer", "--sasl-password-file", testrig.File(t, token), "--sasl-extensions", "logicalCluster=lkc-1"), `"the"`)
}

// The broker comes back with a new certificate and authority, and takes no other client's.
func TestAnAppGoesOnWithARenewedCertificate(t *testing.T) {
	t.Parallel()
	c, own := startSecured(t), testrig.File(t, "")
	testrig.Overwrite(t, own, c.certificate, 1)
	admin := []string{"--sasl-mechanism", "plain", "--sasl-user", "admin", "--sasl-password-file", testrig.File(t, "admin")}
	app := testrig.Start(t, testrig.Build(t, "./cmd/weir"), append([]string{
		"run", "wordcount", "--brokers", c.broker, "--state-dir", t.TempDir(), "--tls-ca", own, "--tls-cert", own, "--tls-key", own,
	}, admin...)...)
	count := func(want int) {
		c.weir(0, "load", append([]string{testrig.File(t, fmt.Sprint("cat ", want))}, admin...)...)
		testrig.Eventually(t, appPatience, func() error {
			if printed := c.weir(0, "tail", append([]string{"--until-end"}, admin...)...); !strings.Contains(printed, fmt.Sprintf(`{"word":"cat","count":%d}`, want)) {
				return fmt.Errorf("the counts are %s", printed)
			}
			return nil
		})
	}
	count(1)

	c.cluster.Kill(0)
	testrig.Overwrite(t, c.certificate, testrig.Certificate(t), 1)
	testrig.Overwrite(t, own, c.certificate, 0.8)
	c.cluster.Restart(t, 0)
	testrig.Eventually(t, appPatience, func() error {
		if !strings.Contains(app.Stderr(), "is cut short") {
			return fmt.Errorf("the log is %s", app.Stderr())
		}
		return nil
	})
	testrig.Overwrite(t, own, c.certificate, 1)
	count(2)
}
