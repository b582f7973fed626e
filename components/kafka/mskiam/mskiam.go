// Package mskiam logs in to Amazon MSK with IAM: kafka.New(kafka.IAM(mskiam.Sign)).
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

// Sign is a kafka.Signer. It uses AWS's usual chain of credentials, or the settings awsProfileName or
// awsRoleArn, with awsRoleSessionName and awsRoleExternalId. The region is that in the broker's name,
// else $AWS_REGION.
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
	// The signature claims 15 minutes, but temporary credentials behind it may end sooner.
	return token, time.UnixMilli(min(ms, time.Now().Add(time.Minute).UnixMilli())), err
}
