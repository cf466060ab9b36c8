// Package s3 keeps checkpoints and savepoints in Amazon S3, or in a server that speaks its protocol.
//
// Importing it lets a place be s3://BUCKET/PREFIX:
//
//	import _ "github.com/weirstream/weir/kstore/s3"
//
// The rest then comes from AWS's usual environment, as [Options] says. The bucket must exist.
package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/storage"
)

func init() {
	storage.Register("s3", func(url string) (config.Storage, error) { return Open(url, Options{}) })
}

// callTimeout bounds a call with all its retries.
const callTimeout = 2 * time.Minute

type bucket struct {
	client       minio.Core
	name, prefix string
}

// Open returns the storage at s3://BUCKET/PREFIX, without connecting.
func Open(url string, options Options) (config.Storage, error) {
	name, prefix, err := parse(url)
	if err != nil {
		return nil, err
	}
	client, err := options.client()
	if err != nil {
		return nil, err
	}
	return &bucket{client: minio.Core{Client: client}, name: name, prefix: prefix}, nil
}

func (b *bucket) Put(ctx context.Context, name string, blob []byte) error {
	if err := storage.CheckBlob(name, blob); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// A request that has failed may still be reading its body.
	body := bytes.NewReader(bytes.Clone(blob))
	// The parts of an upload that was killed would stay, unlisted and paid for. The signed MD5
	// covers the body, and the reader that would sign its chunks cannot be closed twice at once.
	options := minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true, DisableContentSha256: true}
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+name, body, body.Size(), options)
	return b.explain("writing", name, "s3:PutObject", err)
}

func (b *bucket) Get(ctx context.Context, name string) (blob []byte, _ error) {
	if err := storage.CheckName(name); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err == nil {
		defer body.Close()
		blob, err = storage.ReadBlob(body, info.Size)
	}
	if err == nil && info.Size == 0 && info.ETag == "" { // which is how SeaweedFS serves a directory
		err = fs.ErrNotExist
	}
	// To one who may not list, S3 does not admit that an object is missing.
	return blob, b.explain("reading", name, "s3:GetObject and s3:ListBucket", err)
}

func (b *bucket) List(ctx context.Context, prefix string) (names []string, _ error) {
	if err := storage.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var err error
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true, FetchOwner: new(false)}) {
		if err = object.Err; err != nil {
			break
		}
		if name := strings.TrimPrefix(object.Key, b.prefix); storage.IsName(name) {
			names = append(names, name)
		}
	}
	if err == nil {
		err = ctx.Err() // which ends the listing in silence
	}
	if err != nil {
		return nil, b.explain("listing", prefix, "s3:ListBucket", err)
	}
	return names, nil
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	if err := storage.CheckName(name); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey { // from other servers than Amazon's
		return nil
	}
	return b.explain("deleting", name, "s3:DeleteObject", err)
}

// explain adds what was being done, and the fix.
func (b *bucket) explain(doing, name, permissions string, err error) error {
	if err == nil {
		return nil
	}
	var fix string
	_, network := errors.AsType[net.Error](err)
	switch refusal := minio.ToErrorResponse(err); {
	case errors.Is(err, context.Canceled):
	case network:
		fix = fmt.Sprintf("%s does not answer: check the network, AWS_ENDPOINT_URL and AWS_REGION: ", b.client.EndpointURL())
	case refusal.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case refusal.Code == minio.NoSuchBucket:
		fix = "there is no such bucket: create it, or correct its name: "
	case refusal.StatusCode == http.StatusMovedPermanently, refusal.Code == minio.AuthorizationHeaderMalformed, refusal.Code == minio.InvalidRegion:
		fix = strings.TrimSpace("set AWS_REGION to the bucket's region "+refusal.Region) + ": "
	case refusal.Code == "RequestTimeTooSkewed":
		fix = "set this machine's clock: "
	case refusal.Code == minio.AccessDenied:
		fix = fmt.Sprintf("give credentials that allow %s, by AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or a role: ", permissions)
	case refusal.StatusCode == http.StatusForbidden, refusal.Code == "ExpiredToken", refusal.Code == "InvalidToken":
		fix = "the credentials are refused: check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or the profile: "
	}
	return fmt.Errorf("%s s3://%s/%s%s: %s%w", doing, b.name, b.prefix, name, fix, err)
}
