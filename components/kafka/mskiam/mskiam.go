// Package mskiam authenticates to Amazon MSK with IAM. Use it as kafka.New(kafka.IAM(mskiam.Sign)).
package mskiam

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
)

var brokerName = regexp.MustCompile(`\.kafka(?:-serverless|-fips)?\.([a-z0-9-]+)\.(?:amazonaws\.com|api\.aws)`)

// Sign is a kafka.Signer. It uses the default AWS credential chain, unless the JAAS settings include awsProfileName or
// awsRoleArn. A role may also have awsRoleSessionName and awsRoleExternalId. The region is taken from the broker's host
// name or, failing that, from $AWS_REGION or $AWS_DEFAULT_REGION.
func Sign(ctx context.Context, broker string, jaas map[string]string) (token string, expires time.Time, err error) {
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if m := brokerName.FindStringSubmatch(broker); m != nil {
		region = m[1]
	}
	var ms int64
	switch {
	case region == "":
		err = errors.New("the broker's name has no region, so set AWS_REGION")
	case jaas["awsRoleArn"] != "":
		token, ms, err = signer.GenerateAuthTokenFromRoleWithExternalId(ctx, region, jaas["awsRoleArn"], jaas["awsRoleSessionName"], jaas["awsRoleExternalId"])
	case jaas["awsProfileName"] != "":
		token, ms, err = signer.GenerateAuthTokenFromProfile(ctx, region, jaas["awsProfileName"])
	default:
		token, ms, err = signer.GenerateAuthToken(ctx, region)
	}
	// The signature is valid for 15 minutes, but the temporary credentials that signed it may expire sooner.
	return token, time.UnixMilli(min(ms, time.Now().Add(time.Minute).UnixMilli())), err
}
