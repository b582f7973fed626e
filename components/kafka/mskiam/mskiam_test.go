package mskiam_test

import (
	"encoding/base64"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/components/kafka/mskiam"
	"github.com/sakia-go/sakia/internal/testenv"
)

func TestTheTokenIsSignedForTheBrokersRegion(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ENDPOINT_URL": "http://" + testenv.FreeAddress(), "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	for broker, region := range map[string]string{
		"b-1.lab.abc123.c2.kafka.eu-west-1.amazonaws.com:9098": "eu-west-1", "boot-x.c1.kafka-serverless.eu-south-2.amazonaws.com:9098": "eu-south-2", "kafka.internal:9098": "us-east-1",
	} {
		token, expires, err := mskiam.Sign(t.Context(), broker, nil) // which connects to nothing
		testenv.Check(t, err)
		query := testenv.Must(url.Parse(string(testenv.Must(base64.RawURLEncoding.DecodeString(token))))).Query()
		if query.Get("Action") != "kafka-cluster:Connect" || !strings.HasSuffix(query.Get("X-Amz-Credential"), "/"+region+"/kafka-cluster/aws4_request") || !expires.After(time.Now()) {
			t.Errorf("%s: %v, until %v", broker, query, expires)
		}
	}
}
