package testenv

import (
	"net"
	"os"
	"strings"
	"testing"
)

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() string {
	l := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// Serve starts a program, and waits until it listens on address. The text PORT in an argument is replaced by the
// address's port.
func Serve(t testing.TB, address string, args ...string) *Process {
	t.Helper()
	_, port, _ := net.SplitHostPort(address)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "PORT", port)
	}
	p := Launch(t, args...)
	Eventually(t, args[0]+" to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return p
}

// Moto starts the AWS emulator moto. It gives the test's SDKs a static key, and keeps them from reading any profile or
// the machine's instance metadata.
func Moto(t testing.TB, address string) *Process {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "eu-west-1", "AWS_DEFAULT_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ENDPOINT_URL": "http://" + address, "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_CA_BUNDLE": "",
	} {
		t.Setenv(name, value)
	}
	Check(t, os.Unsetenv("AWS_CA_BUNDLE")) // if it is set, the SDK keeps connections that cannot be closed
	return Serve(t, address, Python(t), "-m", "moto.server", "-H", "127.0.0.1", "-p", "PORT")
}

// Boto runs a Python script and returns its output. In the script, sqs, sns, s3, events and firehose are boto3 clients
// connected to [Moto].
func Boto(t testing.TB, script string) string {
	t.Helper()
	const clients = "import boto3, functools, json\nconnect = functools.cache(boto3.client)\n" + // clients are slow to create, so each is created on first use
		"class Client(str):\n  def __getattr__(self, name): return getattr(connect(str(self)), name)\n" +
		"sqs, sns, s3, events, firehose = map(Client, ['sqs', 'sns', 's3', 'events', 'firehose'])\n" +
		"def bucket(name): s3.create_bucket(Bucket=name, CreateBucketConfiguration={'LocationConstraint': 'eu-west-1'})\n" +
		"def queue(name): sqs.create_queue(QueueName=name); return 'arn:aws:sqs:eu-west-1:123456789012:' + name\n" +
		"def stream(name): bucket(name); firehose.create_delivery_stream(DeliveryStreamName=name, ExtendedS3DestinationConfiguration=" +
		"{'RoleARN': 'arn:aws:iam::123456789012:role/test', 'BucketARN': 'arn:aws:s3:::' + name})\n"
	return Run(t, ".", nil, Python(t), "-c", clients+script)
}

// AzuriteKey is the key of the account "test" in [Azurite].
const AzuriteKey = "dGVzdC1vbmx5"

// Azurite starts the Azure Blob Storage emulator Azurite.
func Azurite(t testing.TB, address string) {
	program := os.Getenv("TEST_AZURITE")
	if program == "" {
		Skip(t, "TEST_AZURITE is not set; name the program azurite-blob, from npm install azurite")
	}
	Serve(t, address, "env", "AZURITE_ACCOUNTS=test:"+AzuriteKey, program, "--blobHost", "127.0.0.1", "--blobPort", "PORT",
		"--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent")
}

// Outage starts a proxy in front of the server at target. It returns the proxy's address, and a function that starts an
// outage. That function returns another that ends the outage.
func Outage(t testing.TB, address, target string) (string, func() (restore func())) {
	p := NewProxy(t, address, target)
	return p.Address, func() func() {
		p.Set(Down)
		return func() { p.Set(Clear) }
	}
}
