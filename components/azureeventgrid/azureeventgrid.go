// Package azureeventgrid is the component for azure-eventgrid: URIs, which publish each message to a topic as a
// CloudEvent. Event Grid does not preserve order. Start with [New].
package azureeventgrid

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/messaging"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"

	"github.com/sakia-go/sakia/components/internal/azure"
	"github.com/sakia-go/sakia/components/internal/web"
	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/batch"
	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/route"
)

// largest is the maximum size in bytes of an event, and of a batch.
const largest = 1_000_000

type options struct {
	topic
	Type   string `uri:"eventType" doc:"Type attribute of each event. The default is the header CamelAzureEventGridEventType or, without that header, sakia.message."`
	Source string `uri:"source" doc:"Source attribute of each event. The default is a slash followed by the message's channel."`
}

type topic struct {
	URL string `uri:"topicEndpoint,path" doc:"URL of the topic, which ends in /api/events. The topic's input schema must be CloudEvents 1.0."`
	Key string `uri:"accessKey" doc:"Access key of the topic. Without it, the SDK authenticates through Entra ID."`
}

// New returns the component for azure-eventgrid: URIs.
func New() route.Component {
	return route.NewComponent("azure-eventgrid", route.Endpoints[options]{Path: route.LiteralPath, To: func(_ *route.Scope, o options) (route.Processor, error) {
		if u, err := url.Parse(o.URL); err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || u.Hostname() != "127.0.0.1") {
			return nil, errors.New("the topic's URL must start with https://")
		}
		return o, nil
	}})
}

var (
	notInAName = regexp.MustCompile(`[^a-z0-9]`)
	reserved   = strings.Fields("id source specversion type datacontenttype dataschema subject time data")
)

func (o options) Process(ctx context.Context, ex *route.Exchange) error {
	header := func(name string) string { return route.Text(ex.Headers.Get(name)) }
	e := messaging.CloudEvent{
		SpecVersion: "1.0", ID: cmp.Or(header("CamelAzureEventGridId"), header("tap_copy_id"), rand.Text()), Time: new(ex.Scope().Now().UTC()),
		Type: cmp.Or(o.Type, header("CamelAzureEventGridEventType"), "sakia.message"), Source: cmp.Or(o.Source, "/"+url.PathEscape(ex.Origin.Channel)),
		Extensions: map[string]any{},
	}
	if subject := header("CamelAzureEventGridSubject"); subject != "" {
		e.Subject = &subject
	}
	if body := ex.Text(); jsondoc.IsContainer(body) && utf8.ValidString(body) && json.Valid([]byte(body)) {
		e.Data, e.DataContentType = json.RawMessage(body), new("application/json")
	} else if !ex.IsNull() {
		e.Data, e.DataContentType = append([]byte{}, body...), new(cmp.Or(header("Content-Type"), "application/octet-stream"))
	}
	// An attribute's name has at most 20 characters, all lower-case letters or digits.
	for name, value := range ex.Outbound() {
		if name = notInAName.ReplaceAllString(strings.ToLower(name), ""); name != "" && !slices.Contains(reserved, name) {
			e.Extensions[name[:min(len(name), 20)]] = route.Text(value)
		}
	}
	event, err := json.Marshal(e)
	if err != nil || len(event) >= largest-2 {
		return route.Permanent(fmt.Errorf("the event has %d bytes, but Event Grid accepts at most %d", len(event), largest))
	}
	return batch.Write(ctx, ex, o.topic, string(event), len(event)+1, func() batch.Sink[string] {
		return batch.Sink[string]{Subject: "azure-eventgrid:" + o.URL, MostBytes: largest - 1, Commit: o.send}
	})
}

// send publishes a batch of events, which succeeds or fails as a whole.
func (t topic) send(ctx context.Context, s *route.Scope, events []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := runtime.NewRequest(ctx, http.MethodPost, t.URL+"?api-version=2018-01-01")
	if err == nil {
		err = request.SetBody(streaming.NopCloser(strings.NewReader("["+strings.Join(events, ",")+"]")), "application/cloudevents-batch+json; charset=utf-8")
	}
	if err != nil {
		return err
	}
	var logIn []policy.Policy
	if t.Key != "" {
		request.Raw().Header.Set("aeg-sas-key", t.Key)
	} else if identity, err := azure.Identity(s); err != nil {
		return batch.Refused(err)
	} else {
		logIn = append(logIn, route.Shared(s, t, func() policy.Policy {
			return runtime.NewBearerTokenPolicy(identity, []string{"https://eventgrid.azure.net/.default"}, nil)
		}))
	}
	reply, err := runtime.NewPipeline("sakia", "v1", runtime.PipelineOptions{PerRetry: logIn}, new(azure.Options(s))).Do(request)
	if err != nil {
		return azure.Classify(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusOK {
		return nil
	} else if web.IsPassing(reply.StatusCode) {
		_ = backoff.Sleep(ctx, web.RetryAfter(reply.Header))
	}
	return azure.Classify(runtime.NewResponseError(reply))
}
