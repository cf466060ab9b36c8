package web_test

import (
	"net/http"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestInstancesServeAndTrustARenewedCertificate(t *testing.T) {
	a, own := newApp(t, counting), testrig.File(t, "")
	old, renewed := testrig.Certificate(t), testrig.Certificate(t)
	testrig.Overwrite(t, own, old, 1)
	a.HTTP = config.HTTP{Addr: "127.0.0.1:0", CertFile: own, KeyFile: own, CAFile: own}
	records, instances := a.fill(config.Murmur2), []*instance{a.start()}
	answerWith := func(certificate string) {
		trust, err := secrets.TLS(certificate, "", "")
		a.Check(err)
		for _, i := range instances {
			i.HTTP.Transport = &http.Transport{TLSClientConfig: trust}
			i.expect("/healthz", http.StatusOK)
			testrig.Eventually(t, livetest.Patience, func() error { return i.checkAll(t.Context(), records) })
		}
	}
	testrig.Overwrite(t, own, renewed, 0.8)
	answerWith(old)
	testrig.Overwrite(t, own, renewed, 1)
	answerWith(renewed)
	instances = append(instances, a.start()) // which has never seen the old one
	instances[0].await("/api/v1/topology/summary", `"status":"ACTIVE"`, `"workersTotal":2`)
	answerWith(renewed)
}
