//go:build long

package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
)

// This follows docs/installing.md outside the checkout. A release is compiled with other flags than the tests, which takes minutes.
func TestEachWayOfInstallingGivesARunnerThatDoesTheTutorial(t *testing.T) {
	url, _ := snapshot(t)
	home, platform := t.TempDir(), runtime.GOOS+"-"+runtime.GOARCH
	r := newReader(t, home, "")
	r.run("unset GOFLAGS; export GOBIN=" + home + "/installed")
	page, _, _ := strings.Cut(read("docs/installing.md"), "\n## What each part costs")
	r.follow(strings.NewReplacer("REPOSITORY_URL", url, "linux-amd64", platform, "~/", home+"/").Replace(page))

	core := home + "/core/sakia-core-" + platform + "/sakia"
	testenv.Check(t, os.Mkdir(home+"/core", 0o750))
	testenv.Run(t, home+"/core", nil, "tar", "xzf", home+"/sakia/dist/sakia-core-"+platform+".tar.gz")
	if size := testenv.Must(os.Stat(core)).Size(); size >= 45e6 {
		t.Errorf("the core build has %d bytes, want under 45 MB", size)
	}
	for name, sakia := range map[string]string{"from git": home + "/installed/sakia", "from an archive": home + "/bin/sakia", "from the core archive": core} {
		t.Run(name, func(t *testing.T) {
			t.Log(filepath.Dir(sakia), testenv.Must(os.Stat(sakia)).Size(), testenv.Run(t, home, nil, sakia, "version"))
			newReader(t, t.TempDir(), sakia).follow(read(tutorial))
		})
	}
}
