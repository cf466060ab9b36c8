package franz_test

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func connectSecurely(t *testing.T, settings *config.Settings) *franz.Client {
	t.Helper()
	client, err := franz.Connect(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// secured returns settings for a new broker, and its certificate, of which they have a copy.
func secured(t *testing.T) (settings config.Settings, brokers string) {
	brokers, own := testrig.Certificate(t), testrig.File(t, "")
	testrig.Overwrite(t, own, brokers, 1)
	settings = config.Default("app")
	settings.Brokers = testrig.Fake(t, kfake.TLS(testrig.Mutual(brokers))).ListenAddrs()
	settings.TLS = config.TLS{CAFile: own, CertFile: own, KeyFile: own}
	return settings, brokers
}

func TestARenewedCertificateAndAuthorityAreUsed(t *testing.T) {
	settings, brokers := secured(t)
	client := connectSecurely(t, &settings)
	testrig.Overwrite(t, brokers, testrig.Certificate(t), 1)
	testrig.Overwrite(t, settings.TLS.CertFile, brokers, 1)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	// A fetch has a connection of its own.
	if _, err := client.SeedBrokers()[0].Request(ctx, kmsg.NewPtrFetchRequest()); err != nil {
		t.Error(err)
	}
}

func TestHalfWrittenSecretsLeaveANewClientTheOldOnes(t *testing.T) {
	settings, brokers := secured(t)
	connectSecurely(t, &settings)
	for _, share := range []float64{0, 0.2, 0.8} {
		testrig.Overwrite(t, settings.TLS.CertFile, brokers, share)
		connectSecurely(t, &settings)
	}

	cluster, settings := testrig.Fake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "sesame")), config.Default("app")
	settings.Brokers, settings.SASL = cluster.ListenAddrs(), config.SASL{Mechanism: config.Plain, User: "ann", PasswordFile: testrig.File(t, "sesame")}
	connectSecurely(t, &settings)
	testrig.Overwrite(t, settings.SASL.PasswordFile, brokers, 0)
	connectSecurely(t, &settings)
}

func TestABrokersCertificateMustBeForItsName(t *testing.T) {
	settings, _ := secured(t)
	settings.Brokers[0] = strings.Replace(settings.Brokers[0], "127.0.0.1", "localhost", 1)
	if _, err := franz.Connect(t.Context(), &settings); err == nil || !strings.Contains(err.Error(), "not trusted") {
		t.Errorf("got %v", err)
	}
}

func TestTheUsersWayToDialNeverTurnsTLSOff(t *testing.T) {
	settings, brokers := secured(t)
	settings.KafkaOptions = []kgo.Opt{kgo.Dialer(new(net.Dialer).DialContext)}
	if _, err := franz.NewClient(&settings); err == nil {
		t.Error("a plain dialer took the place of TLS")
	}

	server, _ := testrig.Mutual(brokers).GetConfigForClient(nil)
	settings.TLS = config.TLS{Enabled: true}
	settings.KafkaOptions = []kgo.Opt{kgo.DialTLSConfig(&tls.Config{Certificates: server.Certificates, RootCAs: server.ClientCAs})}
	connectSecurely(t, &settings)
}

func TestOAuthSendsItsExtensions(t *testing.T) {
	cluster, settings := testrig.Fake(t), config.Default("app")
	logins := testrig.AcceptLogins(cluster, "")
	settings.Brokers, settings.SASL = cluster.ListenAddrs(), config.SASL{Mechanism: config.OAuthBearer, PasswordFile: testrig.File(t, "token")}
	settings.SASLExtensions = map[string]string{"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}
	connectSecurely(t, &settings)
	if got := logins()[0]; got != "OAUTHBEARER n,,\x01auth=Bearer token\x01identityPoolId=pool-2\x01logicalCluster=lkc-1\x01\x01" {
		t.Errorf("the login is %q", got)
	}
}
