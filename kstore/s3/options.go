package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/weirstream/weir/internal/storage"
)

// Options say how to reach a bucket. What is left out comes from the environment.
type Options struct {
	// Endpoint is the URL of another server than Amazon's, such as http://localhost:8333. The
	// default is AWS_ENDPOINT_URL_S3, or else AWS_ENDPOINT_URL.
	Endpoint string
	// Region defaults to AWS_REGION, or else AWS_DEFAULT_REGION. With none, the server is asked.
	Region string
	// AccessKeyID, SecretAccessKey and SessionToken are the credentials. The default is the first
	// that has any of: AWS_ACCESS_KEY_ID with its fellows, AWS_PROFILE in the shared files, and
	// the role of the pod, the container or the machine.
	AccessKeyID, SecretAccessKey, SessionToken string
}

const (
	dialTimeout   = 5 * time.Second
	answerTimeout = 30 * time.Second
	attempts      = 4
)

func parse(place string) (bucket, prefix string, _ error) {
	scheme, path, _ := strings.Cut(place, "://")
	bucket, prefix, _ = strings.Cut(path, "/")
	prefix = storage.Directory(prefix)
	// The URL is not quoted, as one with an @ has a secret.
	switch {
	case !strings.EqualFold(scheme, "s3"), strings.ContainsAny(bucket, ":@"), s3utils.CheckValidBucketName(bucket) != nil:
		return "", "", errors.New("write a place in S3 as s3://BUCKET/PREFIX, with a valid bucket's name; the server goes in AWS_ENDPOINT_URL, and the credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case strings.Contains(prefix, "?"), strings.Contains("/"+prefix, "//"), strings.Contains("/"+prefix, "/../"), strings.Contains("/"+prefix, "/./"):
		return "", "", errors.New("the prefix in s3://BUCKET/PREFIX must be a plain path, with no ?, //, . or .. in it")
	}
	return bucket, prefix, s3utils.CheckValidObjectNamePrefix(prefix)
}

func (o Options) client() (*minio.Client, error) {
	host, options := "s3.amazonaws.com", &minio.Options{Secure: true, MaxRetries: attempts}
	if endpoint := cmp.Or(o.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		u, err := url.Parse(endpoint)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery != "" {
			return nil, errors.New("S3's endpoint, as in AWS_ENDPOINT_URL, must be http://HOST[:PORT] or https://HOST[:PORT]")
		}
		host, options.Secure, options.BucketLookup = u.Host, u.Scheme == "https", minio.BucketLookupPath
	}
	transport, err := minio.DefaultTransport(options.Secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext, transport.ResponseHeaderTimeout = (&net.Dialer{Timeout: dialTimeout}).DialContext, answerTimeout
	options.Transport, options.Region = transport, cmp.Or(o.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if options.Creds, err = o.credentials(); err != nil {
		return nil, err
	}
	client, err := minio.New(host, options)
	if err != nil {
		return nil, fmt.Errorf("S3's endpoint, as in AWS_ENDPOINT_URL, cannot be used: %w", err)
	}
	return client, nil
}

func (o Options) credentials() (*credentials.Credentials, error) {
	fromEnv, _ := new(credentials.EnvAWS).RetrieveWithCredContext(nil) // it cannot fail
	switch {
	case o.AccessKeyID != "" && o.SecretAccessKey != "":
		return credentials.NewStaticV4(o.AccessKeyID, o.SecretAccessKey, o.SessionToken), nil
	case o.AccessKeyID+o.SecretAccessKey+o.SessionToken != "":
		return nil, errors.New("give S3 both AccessKeyID and SecretAccessKey, or neither")
	case (fromEnv.AccessKeyID == "") != (fromEnv.SecretAccessKey == ""): // the chain would go on without signing
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	role := &credentials.IAM{Client: &http.Client{Timeout: dialTimeout}}
	return credentials.NewChainCredentials([]credentials.Provider{new(credentials.EnvAWS), new(credentials.FileAWSCredentials), role}), nil
}
