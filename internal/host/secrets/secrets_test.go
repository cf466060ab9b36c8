package secrets_test

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestAPairIsRenewedOnlyOnceItIsWhole(t *testing.T) {
	var logged bytes.Buffer
	old, renewed := testrig.Certificate(t), testrig.Certificate(t)
	files := secrets.TLSFiles{Cert: testrig.File(t, ""), Key: testrig.File(t, ""), Log: slog.New(slog.NewTextHandler(&logged, nil))}
	if _, err := files.Config(); err == nil {
		t.Fatal("empty files were taken at the start")
	}
	expect := func(certificate string, chain, warnings int) {
		t.Helper()
		want, _ := secrets.TLS("", certificate, certificate)
		got, err := files.Config()
		if err != nil || !got.Certificates[0].Leaf.Equal(want.Certificates[0].Leaf) || len(got.Certificates[0].Certificate) != chain || strings.Count(logged.String(), "WARN") != warnings {
			t.Fatalf("the error is %v, and the log %s", err, &logged)
		}
	}
	testrig.Overwrite(t, files.Cert, old, 1)
	testrig.Overwrite(t, files.Key, old, 1)
	expect(old, 1, 0)

	leaf, _ := os.ReadFile(renewed)
	issuer, _ := os.ReadFile(old)
	chain := testrig.File(t, string(leaf)+string(issuer))
	testrig.Overwrite(t, files.Key, renewed, 1)
	expect(old, 1, 1)
	expect(old, 1, 1)
	testrig.Overwrite(t, files.Cert, chain, 0.9)
	expect(old, 1, 2)
	_ = os.Remove(files.Cert)
	expect(old, 1, 3)
	testrig.Overwrite(t, files.Cert, chain, 1)
	expect(renewed, 2, 3)
}
