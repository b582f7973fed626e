package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/internal/testenv"
)

// snapshot commits the working tree to a new repository, and returns that repository's URL and the commit.
func snapshot(t *testing.T) (url, commit string) {
	git, repository := testenv.Tool(t, "git"), t.TempDir()
	testenv.Run(t, repository, nil, git, "init", "-q", "-b", "main")
	testenv.Run(t, repository, nil, git, "--work-tree", testenv.Root(), "add", "-A")
	testenv.Run(t, repository, nil, git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "snapshot")
	return "file://" + repository, strings.TrimSpace(testenv.Run(t, repository, nil, git, "rev-parse", "HEAD"))
}

// Installing compiles all of Sakia again, so this one installation also serves to test the core build.
func TestTheCoreBuildInstallsFromAGitURL(t *testing.T) {
	t.Parallel()
	url, commit := snapshot(t)
	sakia := filepath.Join(t.TempDir(), "sakia")
	testenv.Run(t, filepath.Dir(sakia), []string{
		"GOBIN=" + filepath.Dir(sakia), "GOPRIVATE=github.com/sakia-go", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url." + url + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", "-tags", "sakia_core", "-gcflags="+module+"/...=-dwarf=false -N -l", module+"/cmd/sakia@"+commit)
	if version := testenv.Run(t, ".", nil, sakia, "version"); !strings.Contains(version, commit[:12]) || !strings.HasSuffix(version, " core\n") {
		t.Errorf("sakia version printed %s", version)
	}
	modules := testenv.Run(t, ".", nil, "go", "version", "-m", sakia)
	for _, library := range []string{"aws-sdk-go", "azure-sdk-for-go", "grpc", "parquet", "protocompile"} {
		if strings.Contains(modules, library) {
			t.Errorf("the core build links %s", library)
		}
	}

	t.Run("it does the tutorial", func(t *testing.T) {
		t.Parallel()
		newReader(t, t.TempDir(), sakia).follow(read(tutorial))
	})
	t.Run("its errors name the full build", func(t *testing.T) {
		t.Parallel()
		r, has := newReader(t, t.TempDir(), sakia), strings.Fields(testenv.Run(t, ".", nil, sakia, "doc"))
		namesTheFullBuild := func(command string) bool {
			output, ok := r.try("+e", command)
			return !ok && strings.Contains(output, "use the full build")
		}
		check := func(step, properties string) string {
			return "sakia check " + writeRoutes(t, `- from: {uri: "direct:in", steps: [`+step+`]}`, properties)
		}
		for _, c := range all.Components(nil, nil, nil) {
			for _, scheme := range c.Schemes() {
				if !slices.Contains(has, scheme) && !namesTheFullBuild(check(`to: "`+scheme+`:x"`, "")) {
					t.Errorf("the error for %s: does not", scheme)
				}
			}
		}
		for _, command := range []string{
			"sakia doc aws2-s3", "sakia send sftp:host/folder text", check(`to: "kamelet:aws-s3-sink?bucketNameOrArn=b&region=r"`, ""),
			check(`to: "kafka:a?schemaRegistryURL=http://127.0.0.1:1"`, ""), check(`to: "kafka:a?securityProtocol=SASL_SSL&saslMechanism=AWS_MSK_IAM"`, ""),
			check(`unmarshal: {avro: {}}`, ""), check(`marshal: {protobuf: a.proto}`, ""),
			"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 " + strings.Replace(check(`log: x`, ""), "check", "run --max-idle 1s", 1),
		} {
			if !namesTheFullBuild(command) {
				t.Errorf("the error of %s does not", command)
			}
		}
		if namesTheFullBuild(check(`to: "kafak:x"`, "")) {
			t.Error("the error for a typing mistake does")
		}
		r.run(check(`log: x`, "camel.component.smtp.username=a\ncamel.component.sftp.username=a")) // shared settings may name what no route uses
	})
}
