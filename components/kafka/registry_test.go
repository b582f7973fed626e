package kafka_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sakia-go/sakia/components/kafka"
	"github.com/sakia-go/sakia/dsl"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/schema/registry"
)

// Apicurio has no contexts, so this registry answers as Confluent's reference says.
func TestASchemaIsFoundInItsContextAndWithADeletedReference(t *testing.T) {
	t.Parallel()
	k := testenv.NewKafka(t)
	lab, other := k.Topic(1), k.Topic(1)
	record := func(name, field, kind string) string {
		return fmt.Sprintf(`"schema":%q`, `{"type":"record","name":"`+name+`","fields":[{"name":"`+field+`","type":"`+kind+`"}]}`)
	}
	answers := map[string]string{
		"/schemas/ids/7?subject=" + lab + "-value":          `{` + record("Result", "code", "Code") + `,"references":[{"name":"Code","subject":"code","version":1}]}`,
		"/schemas/ids/7/versions?subject=" + lab + "-value": `[{"subject":":.lab:` + lab + `-value","version":1}]`,
		"/subjects/:.lab:code/versions/1?deleted=true":      `{` + record("Code", "n", "int") + `}`,
		"/schemas/ids/7?": `{` + record("Other", "count", "int") + `}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Target-Sr-Cluster") != "lsrc-1" || r.Header.Get("Confluent-Identity-Pool-Id") != "pool-1" {
			t.Errorf("a request has %v", r.Header)
		}
		if answer, ok := answers[r.URL.Path+"?"+r.URL.RawQuery]; ok {
			fmt.Fprint(w, answer)
		} else {
			http.Error(w, `{"error_code":40403,"message":"Schema not found"}`, http.StatusNotFound)
		}
	}))
	defer server.Close()
	h, _ := harness(t, k, route.With(kafka.New(kafka.Registry(registry.Open))))
	h.Start(dsl.From("kafka:" + lab + "," + other + "?schemaRegistryURL=" + server.URL + "&schemaRegistryToken=t" +
		"&additionalProperties.bearer.auth.logical.cluster=lsrc-1&additionalProperties.bearer.auth.identity.pool.id=pool-1").SetBody(dsl.Simple("${body}")).To("mock:out"))
	const value = "\x00\x00\x00\x00\x07\x02"
	k.Produce(text(lab, value))
	h.Mock("mock:out").Await(1)
	k.Produce(text(other, value))
	h.Mock("mock:out").ExpectBodies(`{"code":{"n":1}}`, `{"count":1}`)
}
