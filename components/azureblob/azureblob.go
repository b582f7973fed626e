// Package azureblob is the component for azure-storage-blob: URIs, which store each body as a block blob,
// and poll a container.
//
// A blob is deleted only once it is safe, and only if it has not been replaced. Start with [New].
package azureblob

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/sakia-go/sakia/components/internal/azure"
	"github.com/sakia-go/sakia/components/internal/objects"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	place
	Name      string `uri:"blobName" doc:"Name of the blob, after any prefix. A source reads only this blob. For a sink, the default is the first that exists of the header CamelAzureStorageBlobBlobName, the header CamelFileName and the message's ID."`
	Delete    bool   `uri:"deleteAfterRead" doc:"Delete each blob and its snapshots once its message is safe. If false, a source reads each blob once after every start."`
	Operation string `uri:"operation" enum:"uploadBlockBlob" doc:"Operation that a sink performs. Only uploadBlockBlob is supported."`
	Type      string `uri:"credentialType" enum:"SHARED_ACCOUNT_KEY,AZURE_SAS,AZURE_IDENTITY" doc:"Makes no difference: the type of credential follows from whether accessKey or sasToken is set. Accepted for compatibility with Camel."`
	objects.Options
}

type place struct {
	Path      string `uri:"accountName,path" doc:"Storage account and container, as ACCOUNT/CONTAINER. The container must exist."`
	Container string `uri:"containerName" doc:"Name of the container, if the path contains only the account."`
	Key       string `uri:"accessKey" doc:"Access key of the storage account. Without accessKey or sasToken, the SDK authenticates through Entra ID."`
	SAS       string `uri:"sasToken" doc:"Shared access signature. In a URI, wrap it in RAW(…)."`
	Endpoint  string `uri:"serviceUrl" doc:"URL of the Blob service. The default is https://ACCOUNT.blob.core.windows.net."`
}

// New returns the component for azure-storage-blob: URIs.
func New() route.Component {
	return route.NewComponent("azure-storage-blob", route.Endpoints[options]{
		From: func(_ *route.Scope, o options) (route.Source, error) { return o.endpoint() },
		To:   func(_ *route.Scope, o options) (route.Processor, error) { return o.endpoint() },
	})
}

// Warning describes an option that Sakia ignores although Camel would apply it, or returns "".
func (o options) Warning() string {
	if o.Type == "AZURE_IDENTITY" && o.Key+o.SAS != "" || o.Type == "AZURE_SAS" && o.Key != "" {
		return "credentialType is ignored: accessKey is used if it is set, otherwise sasToken; remove the option that you do not want to use"
	}
	return ""
}

// containerName is checked at load time. Azure responds to an invalid name with 400, which would be treated as a
// permanent failure of every message.
var containerName = regexp.MustCompile(`^([a-z0-9](-?[a-z0-9]){2,62}|\$root|\$web)$`)

func (o options) endpoint() (e objects.Endpoint[place], err error) {
	account, name, _ := strings.Cut(o.Path, "/")
	if o.Path, o.Container = account, cmp.Or(name, o.Container); !containerName.MatchString(o.Container) {
		err = errors.New("write ACCOUNT/CONTAINER, where CONTAINER is 3 to 63 lower-case letters, digits and dashes; use the prefix option for a folder")
	} else if _, keyErr := base64.StdEncoding.DecodeString(o.Key); keyErr != nil {
		err = errors.New("accessKey is not Base64")
	}
	return objects.Endpoint[place]{
		Options: o.Options, Key: o.place, Open: o.open, Label: "azure-storage-blob:" + account + "/" + o.Container,
		Name: o.Name, NameHeader: "CamelAzureStorageBlobBlobName", HeaderPrefix: "CamelAzureStorageBlob", MostMetadata: 8 << 10, Delete: o.Delete,
	}, err
}

type store struct {
	*container.Client
	err error
}

func (p place) open(s *route.Scope) (objects.Store, error) {
	url := strings.TrimSuffix(cmp.Or(p.Endpoint, "https://"+p.Path+".blob.core.windows.net"), "/") + "/" + p.Container
	options := &container.ClientOptions{ClientOptions: azure.Options(s)}
	var identity azcore.TokenCredential
	var err error
	if p.Key == "" && p.SAS == "" {
		if identity, err = azure.Identity(s); err != nil {
			return nil, batch.Refused(err)
		}
	}
	c := route.Shared(s, p, func() (c store) {
		switch {
		case p.Key != "":
			key, _ := container.NewSharedKeyCredential(p.Path, p.Key) // endpoint has validated the key
			c.Client, c.err = container.NewClientWithSharedKeyCredential(url, key, options)
		case p.SAS != "":
			c.Client, c.err = container.NewClientWithNoCredential(url+"?"+strings.TrimPrefix(p.SAS, "?"), options)
		default:
			c.Client, c.err = container.NewClient(url, identity, options)
		}
		return c
	})
	return c, c.err
}

func classify(err error) error {
	if bloberror.HasCode(err, bloberror.BlobNotFound, bloberror.ConditionNotMet) {
		return fs.ErrNotExist
	} else if bloberror.HasCode(err, bloberror.BlobArchived, bloberror.BlobBeingRehydrated) {
		return objects.ErrArchived
	}
	return azure.Classify(err)
}

func text[T ~string](optional *T) T {
	if optional == nil {
		return ""
	}
	return *optional
}

func unchanged(o objects.Object) *blob.AccessConditions {
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(o.Version))}}
}

func (s store) Put(ctx context.Context, o objects.Object, body string) error {
	options := &blockblob.UploadOptions{Metadata: map[string]*string{}}
	for name, value := range o.Metadata {
		options.Metadata[name] = &value
	}
	if o.ContentType != "" {
		options.HTTPHeaders = &blob.HTTPHeaders{BlobContentType: &o.ContentType}
	}
	_, err := s.NewBlockBlobClient(o.Name).Upload(ctx, streaming.NopCloser(strings.NewReader(body)), options)
	return azure.Classify(err)
}

func (s store) List(ctx context.Context, prefix string) iter.Seq2[objects.Object, error] {
	return func(yield func(objects.Object, error) bool) {
		// A page may be empty even though more pages follow.
		for pages := s.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix}); pages.More(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(objects.Object{}, azure.Classify(err))
				return
			}
			for _, item := range page.Segment.BlobItems {
				p := item.Properties
				o := objects.Object{Name: *item.Name, Version: string(*p.ETag), Size: *p.ContentLength, Archived: text(p.AccessTier) == blob.AccessTierArchive}
				if text(p.ResourceType) != "directory" && !yield(o, nil) {
					return
				}
			}
		}
	}
}

func (s store) Get(ctx context.Context, o *objects.Object) (io.ReadCloser, error) {
	// Otherwise net/http would decompress a blob stored with gzip, and its size would differ from the listing.
	ctx = policy.WithHTTPHeader(ctx, http.Header{"Accept-Encoding": {"identity"}})
	out, err := s.NewBlobClient(o.Name).DownloadStream(ctx, &blob.DownloadStreamOptions{AccessConditions: unchanged(*o)})
	if err != nil {
		return nil, classify(err)
	}
	o.Metadata, o.ContentType, o.ContentEncoding = map[string]string{}, text(out.ContentType), text(out.ContentEncoding)
	for name, value := range out.Metadata {
		o.Metadata[name] = *value
	}
	return out.Body, nil
}

func (s store) Delete(ctx context.Context, o objects.Object) error {
	// Azure refuses to delete a blob unless its snapshots are deleted too.
	options := &blob.DeleteOptions{AccessConditions: unchanged(o), DeleteSnapshots: new(blob.DeleteSnapshotsOptionTypeInclude)}
	_, err := s.NewBlobClient(o.Name).Delete(ctx, options)
	return classify(err)
}
