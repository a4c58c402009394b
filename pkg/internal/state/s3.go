package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// deleteLimit is the most that one DeleteObjects takes.
const deleteLimit = 1000

// NewS3 returns an S3 client that also works with an emulator's endpoint, which has no host for each bucket.
func NewS3(cfg aws.Config) *s3.Client {
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = cfg.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
	})
}

// PutBlob implements [Blobs].
func (s *AWS) PutBlob(ctx context.Context, key string, data []byte) error {
	_, err := s.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(data)})
	return failed("write an object", err)
}

// GetBlob implements [Blobs].
func (s *AWS) GetBlob(ctx context.Context, key string) ([]byte, error) {
	out, err := s.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &key})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing || s.hidesMissing(ctx, key, err) {
		err = ErrNotFound
	}
	if err != nil {
		return nil, failed("read an object", err)
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	return data, failed("read an object", err)
}

// hidesMissing reports whether a refusal stands for a missing object. S3 answers 404 only to a role that may list the
// bucket, and the API's may list just its own prefix.
func (s *AWS) hidesMissing(ctx context.Context, key string, err error) bool {
	if r, ok := errors.AsType[*awshttp.ResponseError](err); !ok || r.HTTPStatusCode() != http.StatusForbidden {
		return false
	}
	blobs, err := s.ListBlobs(ctx, key)
	return err == nil && !slices.ContainsFunc(blobs, func(b Blob) bool { return b.Key == key })
}

// ListBlobs implements [Blobs].
func (s *AWS) ListBlobs(ctx context.Context, prefix string) ([]Blob, error) {
	var blobs []Blob
	pages := s3.NewListObjectsV2Paginator(s.s3, &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, failed("list objects", err)
		}
		for _, o := range page.Contents {
			blobs = append(blobs, Blob{Key: aws.ToString(o.Key), Modified: aws.ToTime(o.LastModified)})
		}
	}
	return blobs, nil
}

// DeleteBlobs implements [Blobs].
func (s *AWS) DeleteBlobs(ctx context.Context, keys []string) error {
	for batch := range slices.Chunk(keys, deleteLimit) {
		objects := make([]types.ObjectIdentifier, len(batch))
		for i := range batch {
			objects[i].Key = &batch[i]
		}
		out, err := s.s3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &s.bucket, Delete: &types.Delete{Objects: objects}})
		if err == nil && len(out.Errors) > 0 {
			err = fmt.Errorf("%s: %s", aws.ToString(out.Errors[0].Key), aws.ToString(out.Errors[0].Code))
		}
		if err != nil {
			return failed("delete objects", err)
		}
	}
	return nil
}
