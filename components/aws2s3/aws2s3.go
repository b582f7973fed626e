// Package aws2s3 is the component for aws2-s3: URIs, which store each body as an object, and poll a bucket.
//
// An object is deleted only once it is safe, and only if it has not been replaced. Start with [New].
package aws2s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/sakia-go/sakia/components/internal/amazon"
	"github.com/sakia-go/sakia/components/internal/objects"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	place
	Name   string   `uri:"keyName" doc:"Key of the object, after any prefix. A source reads only this object. For a sink, the default is the first that exists of the header CamelAwsS3Key, the header CamelFileName and the message's ID."`
	Delete bool     `uri:"deleteAfterRead" default:"true" doc:"Delete each object once its message is safe. If false, a source reads each object once after every start."`
	Tuning struct{} `inert:"includeBody autocloseBody"`
	objects.Options
}

type place struct {
	Bucket    string `uri:"bucketNameOrArn,path" doc:"Name or ARN of the bucket, which must exist."`
	PathStyle bool   `uri:"forcePathStyle" doc:"Put the bucket's name in the URL's path instead of its host name. Most S3-compatible servers need this."`
	amazon.Account
}

// New returns the component for aws2-s3: URIs.
func New() route.Component {
	return route.NewComponent("aws2-s3", route.Endpoints[options]{
		From: func(_ *route.Scope, o options) (route.Source, error) { return o.endpoint() },
		To:   func(_ *route.Scope, o options) (route.Processor, error) { return o.endpoint() },
	})
}

func (o options) endpoint() (objects.Endpoint[place], error) {
	err := o.Check()
	if o.Bucket = strings.TrimPrefix(o.Bucket, "arn:aws:s3:::"); strings.Contains(o.Bucket, "/") {
		err = errors.New("give only the bucket here, and a folder as prefix")
	}
	return objects.Endpoint[place]{
		Options: o.Options, Key: o.place, Open: o.open, Label: "aws2-s3:" + o.Bucket, Name: o.Name,
		NameHeader: "CamelAwsS3Key", HeaderPrefix: "CamelAwsS3", MostMetadata: 2048, Delete: o.Delete,
	}, err
}

type bucket struct {
	place
	client *s3.Client
}

func (p place) open(s *route.Scope) (objects.Store, error) {
	client, err := amazon.Client(s, p.Account, s3.NewFromConfig)
	return bucket{p, client}, err
}

func (b bucket) style(o *s3.Options) {
	if o.UsePathStyle = b.PathStyle; b.Endpoint != "" { // not every S3-compatible server supports the newer checksums
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	}
}

func classify(err error) error {
	var reply interface{ HTTPStatusCode() int }
	if errors.As(err, new(*types.NoSuchKey)) || errors.As(err, &reply) && reply.HTTPStatusCode() == http.StatusPreconditionFailed {
		return fs.ErrNotExist
	} else if errors.As(err, new(*types.InvalidObjectState)) { // a listing does not show Intelligent-Tiering's archive tiers
		return objects.ErrArchived
	} else if err = amazon.Classify(err); err != nil && strings.HasSuffix(err.Error(), "NoSuchKey") { // DeleteObject has no typed error for this
		return fs.ErrNotExist
	}
	return err
}

func (b bucket) Put(ctx context.Context, o objects.Object, body string) error {
	in := &s3.PutObjectInput{Bucket: &b.Bucket, Key: &o.Name, Body: strings.NewReader(body), Metadata: o.Metadata}
	if o.ContentType != "" {
		in.ContentType = &o.ContentType
	}
	_, err := b.client.PutObject(ctx, in, b.style)
	return amazon.Classify(err)
}

func (b bucket) List(ctx context.Context, prefix string) iter.Seq2[objects.Object, error] {
	return func(yield func(objects.Object, error) bool) {
		for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.Bucket, Prefix: &prefix}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx, b.style)
			if err != nil {
				yield(objects.Object{}, amazon.Classify(err))
				return
			}
			for _, o := range page.Contents {
				archived := o.StorageClass == types.ObjectStorageClassGlacier || o.StorageClass == types.ObjectStorageClassDeepArchive
				if !yield(objects.Object{Name: aws.ToString(o.Key), Version: aws.ToString(o.ETag), Size: aws.ToInt64(o.Size), Archived: archived}, nil) {
					return
				}
			}
		}
	}
}

func (b bucket) Get(ctx context.Context, o *objects.Object) (io.ReadCloser, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Bucket, Key: &o.Name, IfMatch: &o.Version}, b.style)
	if err != nil {
		return nil, classify(err)
	}
	o.Metadata, o.ContentType, o.ContentEncoding = out.Metadata, aws.ToString(out.ContentType), aws.ToString(out.ContentEncoding)
	return out.Body, nil
}

func (b bucket) Delete(ctx context.Context, o objects.Object) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Bucket, Key: &o.Name, IfMatch: &o.Version}, b.style)
	return classify(err)
}
