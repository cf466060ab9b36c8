package s3_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/storage"
	"github.com/weirstream/weir/internal/testing/storagetest"
	"github.com/weirstream/weir/kstore/s3"
)

// serve points the environment at a server, with credentials, so that no other is asked for any.
func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": "", "AWS_REGION": "eu-north-1",
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "token", "AWS_ACCESS_KEY": "", "AWS_SECRET_KEY": "",
		"AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": server.URL,
	} {
		t.Setenv(name, value)
	}
	return server
}

func open(t *testing.T) config.Storage {
	bucket, err := storage.Open(config.Place{URL: "s3://state/some prefix/"})
	if err != nil {
		t.Fatal(err)
	}
	return bucket
}

func TestTheEnvironmentSaysWhereAndWho(t *testing.T) {
	requests := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- fmt.Sprintln(r.URL.Path, r.Header.Get("X-Amz-Security-Token"), r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusNoContent)
	})
	expect := func(phrases ...string) {
		t.Helper()
		if err := open(t).Delete(t.Context(), "a/b"); err != nil {
			t.Fatal(err)
		}
		request := <-requests
		if slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(request, phrase) }) {
			t.Errorf("%q should have %q", request, phrases)
		}
	}
	expect("/state/some prefix/a/b token ", "Credential=id/", "/eu-north-1/s3/")

	file := filepath.Join(t.TempDir(), "credentials")
	if err := os.WriteFile(file, []byte("[shop]\naws_access_key_id = filed\naws_secret_access_key = secret\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": "not this", "AWS_ENDPOINT_URL_S3": server.URL, "AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "",
		"AWS_SHARED_CREDENTIALS_FILE": file, "AWS_CONFIG_FILE": file, "AWS_PROFILE": "shop",
	} {
		t.Setenv(name, value)
	}
	expect("Credential=filed/")
}

func TestListReadsEveryPageAndSkipsWhatIsNoBlob(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		page := `<IsTruncated>true</IsTruncated><NextContinuationToken>2</NextContinuationToken>` +
			`<Contents><Key>some prefix/a/</Key></Contents><Contents><Key>some prefix/a/1</Key></Contents>`
		if r.URL.Query().Get("continuation-token") == "2" {
			page = `<Contents><Key>some prefix/a/2</Key></Contents>`
		}
		fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", page)
	})
	if names, err := open(t).List(t.Context(), "a/"); err != nil || !slices.Equal(names, []string{"a/1", "a/2"}) {
		t.Errorf("%q are listed: %v", names, err)
	}
}

func TestErrorsNameTheirFixes(t *testing.T) {
	for _, c := range []struct {
		status    int
		code, fix string
	}{
		{http.StatusNotFound, "NoSuchBucket", "create it"},
		{http.StatusForbidden, "AccessDenied", "allow s3:"},
		{http.StatusForbidden, "SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY"},
		{http.StatusForbidden, "RequestTimeTooSkewed", "clock"},
		{http.StatusMovedPermanently, "PermanentRedirect", "AWS_REGION to the bucket's region us-west-2"},
	} {
		serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "us-west-2")
			w.WriteHeader(c.status)
			fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", c.code)
		})
		storagetest.ExpectErrors(t, open(t), "s3://state/some prefix/dir/name", c.fix)
	}
	server := serve(t, http.NotFound)
	server.Close()
	_, err := open(t).Get(t.Context(), "name")
	storagetest.ExpectError(t, err, server.URL+" does not answer")
}

func TestBadSettingsAreRefused(t *testing.T) {
	serve(t, http.NotFound)
	for _, c := range []struct {
		url     string
		options s3.Options
		fix     string
	}{
		{url: "s3://", fix: "s3://BUCKET/PREFIX"},
		{url: "state/prefix", fix: "s3://BUCKET/PREFIX"},
		{url: "s3://id:hidden@state", fix: "AWS_ACCESS_KEY_ID"},
		{url: "s3://localhost:9000/state", fix: "AWS_ENDPOINT_URL"},
		{url: "s3://state/a/../b", fix: "plain path"},
		{url: "s3://state/a?region=b", fix: "plain path"},
		{"s3://state", s3.Options{Endpoint: "localhost:9000"}, "http://HOST"},
		{"s3://state", s3.Options{Endpoint: "http://id:hidden@localhost"}, "http://HOST"},
		{"s3://state", s3.Options{SecretAccessKey: "hidden"}, "both"},
	} {
		_, err := s3.Open(c.url, c.options)
		storagetest.ExpectError(t, err, c.fix)
		if err != nil && strings.Contains(err.Error(), "hidden") {
			t.Errorf("the secret is in: %v", err)
		}
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	_, err := s3.Open("s3://state", s3.Options{})
	storagetest.ExpectError(t, err, "set both")
}
