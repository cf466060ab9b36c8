package testrig

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const seaweedVersion = "4.18"

// S3 is a SeaweedFS server with one empty bucket, and one user who may do anything.
type S3 struct {
	Endpoint, Bucket             string
	AccessKeyID, SecretAccessKey string
}

// StartS3 starts a server for this test. Writes in its first 15 seconds wait for its volumes.
func StartS3(t testing.TB) S3 {
	t.Helper()
	weed, err := seaweedProgram()
	check(t, "install SeaweedFS, which needs micromamba, or its program weed on the PATH", err)
	s, dir := S3{Bucket: "state", AccessKeyID: "weir", SecretAccessKey: "weir-secret"}, t.TempDir()
	const users = `{"identities": [{"name": "weir", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`
	check(t, "start SeaweedFS", os.WriteFile(filepath.Join(dir, "users.json"), fmt.Appendf(nil, users, s.AccessKeyID, s.SecretAccessKey), 0o600))

	cmd := exec.Command(weed, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-master.peers=none", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=1MiB", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir} // it would take more users from AWS's variables
	urls := map[string]string{}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{part + ".port", part + ".port.grpc"} {
			addr := FreeAddr(t)
			_, port, _ := net.SplitHostPort(addr) // it is sound
			cmd.Args, urls[flag] = append(cmd.Args, "-"+flag+"="+port), "http://"+addr
			t.Cleanup(func() { os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", part, port)) }) // no flag moves it
		}
	}
	s.Endpoint = urls["s3.port"]
	// A bucket is a directory of the filer's, which a file makes.
	bucket := urls["filer.port"] + "/buckets/" + s.Bucket
	steps := [][2]string{
		{http.MethodGet, s.Endpoint + "/status"}, {http.MethodPut, bucket + "/ready"}, {http.MethodPut, bucket + "?tagging"}, {http.MethodDelete, bucket + "/ready"},
	}
	check(t, "start SeaweedFS", StartCmd(t, cmd).child.await(func() error {
		for _, step := range steps {
			if err := askSeaweed(step[0], step[1]); err != nil {
				return err
			}
		}
		return nil
	}))
	return s
}

// Setenv points AWS's variables at the server, for the test and the programs that it starts.
func (s S3) Setenv(t testing.TB) {
	t.Setenv("AWS_ENDPOINT_URL_S3", s.Endpoint)
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_ACCESS_KEY_ID", s.AccessKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", s.SecretAccessKey)
	t.Setenv("AWS_SESSION_TOKEN", "")
}

func askSeaweed(method, url string) error {
	request, err := http.NewRequest(method, url, strings.NewReader("ready"))
	if err != nil {
		return err
	}
	// With this tag on the bucket, no cleaner of empty directories runs beside a test's writes.
	request.Header.Set("Seaweed-X-Amz-Allow-Empty-Folders", "true")
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	return nil
}

// seaweedProgram returns the weed on the PATH, or else conda-forge's, which is installed once on a machine.
func seaweedProgram() (string, error) {
	if weed, err := exec.LookPath("weed"); err == nil {
		return weed, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "weir", "seaweedfs-"+seaweedVersion)
	weed, env := filepath.Join(dir, "weed"), filepath.Join(dir, "env")
	return weed, locked(dir, func() error {
		if _, err := os.Stat(weed); err == nil {
			return nil
		}
		// The link comes last, so an interrupted installation never passes for a whole one.
		if err := errors.Join(os.RemoveAll(weed), os.RemoveAll(env)); err != nil {
			return err
		}
		if err := run(exec.Command("micromamba", "create", "--quiet", "--yes", "--prefix", env, "--channel", "conda-forge", "seaweedfs="+seaweedVersion)); err != nil {
			return err
		}
		return os.Symlink(filepath.Join(env, "bin", "weed"), weed)
	})
}
