package all_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"

	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

func reports(t *testing.T, engine *route.Engine, want string) {
	t.Helper()
	testenv.Eventually(t, "a report of "+want, func() bool { return strings.Contains(fmt.Sprint(engine.Health()), want) })
}

func TestAnArchivedObjectIsReportedAndTheOthersGoOn(t *testing.T) {
	moto := testenv.FreeAddress()
	testenv.Moto(t, moto)
	testenv.Boto(t, `bucket('results')
for key, tier in ('a', 'INTELLIGENT_TIERING'), ('b', 'GLACIER'), ('c', 'STANDARD'):
  s3.put_object(Bucket='results', Key=key, Body=b'\xa3', StorageClass=tier, ContentType='text/plain; charset=ISO-8859-2')`)
	// Moto moves nothing to an archive tier by itself, so the answer that S3 documents for one is given here.
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: moto})
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	front := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/results/a":
			http.Error(w, "<Error><Code>InvalidObjectState</Code><AccessTier>ARCHIVE_ACCESS</AccessTier></Error>", http.StatusForbidden)
		case strings.Contains(r.Header.Get("Authorization"), "Credential=own/"):
			forward.ServeHTTP(w, r)
		default:
			t.Error("a request lacks the route's accessKey")
		}
	})
	log := &testenv.Buffer{}
	h := harness(t, route.WithLogger(slog.New(slog.NewTextHandler(log, nil)))).Start(
		dsl.From("aws2-s3:results?forcePathStyle=true&delay=20&accessKey=own&secretKey=test&useDefaultCredentialsProvider=true&uriEndpointOverride=" + front).
			SetBody(dsl.Simple("${header.CamelAwsS3Key} ${body}")).To("mock:out"))
	h.Mock("mock:out").ExpectBodies("c Ł")
	if reports(t, h.Engine, "a stays where it is: it is archived; 1 more"); !strings.Contains(log.String(), "useDefaultCredentialsProvider is ignored") {
		t.Errorf("the log has no warning: %s", log)
	}
}

func TestBlobsThatArePackedLeasedOrHaveSnapshotsAreReadOnce(t *testing.T) {
	azurite := testenv.FreeAddress()
	testenv.Azurite(t, azurite)
	ctx, service := t.Context(), "http://"+azurite+"/test"
	client := testenv.Must(azblob.NewClientWithSharedKeyCredential(service, testenv.Must(azblob.NewSharedKeyCredential("test", testenv.AzuriteKey)), nil))
	testenv.Must(client.CreateContainer(ctx, "results", nil))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte("c"))
	testenv.Check(t, errors.Join(err, w.Close()))
	testenv.Must(client.UploadBuffer(ctx, "results", "a", []byte("a"), nil))
	testenv.Must(client.UploadBuffer(ctx, "results", "b", []byte("b"), nil))
	testenv.Must(client.UploadBuffer(ctx, "results", "c", packed.Bytes(), &azblob.UploadBufferOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentEncoding: new("gzip")}}))
	blobs := client.ServiceClient().NewContainerClient("results")
	testenv.Must(testenv.Must(lease.NewBlobClient(blobs.NewBlobClient("a"), nil)).AcquireLease(ctx, -1, nil))
	testenv.Must(blobs.NewBlobClient("b").CreateSnapshot(ctx, nil))

	uri := "azure-storage-blob:test?containerName=results&deleteAfterRead=true&delay=20&accessKey=" + testenv.AzuriteKey + "&serviceUrl=" + service
	h := harness(t).Start(dsl.From(uri).To("mock:out"))
	reports(t, h.Engine, "a stays where it is: it has been routed, but cannot be deleted")
	h.Send(uri+"&blobName=d", "d")
	if h.Mock("mock:out").ExpectBodies("a", "b", packed.String(), "d"); h.Mock("mock:out").Await(4)[2].Headers.Get("CamelAzureStorageBlobContentEncoding") != "gzip" {
		t.Error("no header says that the blob is packed")
	}
	testenv.Check(t, h.Stop())
	if left := testenv.Must(blobs.NewListBlobsFlatPager(nil).NextPage(ctx)).Segment.BlobItems; len(left) != 1 {
		t.Errorf("%d blobs are left, want only the one with a lease", len(left))
	}
}
