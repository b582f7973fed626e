package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sakia-go/sakia/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the console")

type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.NoSandbox,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	window, quit := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(window)
	t.Cleanup(func() { closeTab(); quit() })
	testenv.Check(t, chromedp.Do(tab)) // the browser lives as long as the context of its first use
	ctx, cancel := context.WithTimeout(tab, testenv.Patience)
	t.Cleanup(func() {
		if cancel(); t.Failed() {
			last, cancel := context.WithTimeout(tab, 10*time.Second)
			defer cancel()
			text, _ := chromedp.Run(last, chromedp.Evaluate[string]("document.body.innerText"))
			t.Log("the page shows:\n" + text)
		}
	})
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testenv.Check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) holds(condition string) bool {
	b.t.Helper()
	holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
	if err != nil {
		b.t.Fatalf("%s: %v", condition, err)
	}
	return holds
}

func (b browser) await(condition string) {
	b.t.Helper()
	testenv.Eventually(b.t, condition, func() bool { return b.holds(condition) })
}

func (b browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

// press uses a control as somebody with only a keyboard does, finding it by its label or its text.
func (b browser) press(name string) {
	b.t.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll('button')].some(b => (b.ariaLabel ?? b.innerText) === %q)", name))
	for range 200 {
		if b.holds(fmt.Sprintf("(document.activeElement.ariaLabel ?? document.activeElement.innerText) === %q", name)) {
			b.do(chromedp.KeyEvent(kb.Enter))
			return
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.t.Fatalf("the Tab key does not reach %s", name)
}

func (b browser) picture(name string) {
	if *screenshots != "" {
		testenv.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), testenv.Must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot())), 0o600))
	}
}

func TestTheConsoleInChromium(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	i := startHospital(t, "--admin-tokens", writeFile(t, "tokens", "on-call bodies "+secret))
	b.do(chromedp.EmulateViewport(1360, 880), chromedp.Navigate(i.url))
	b.awaitText("dialog[open]", "Log in")
	b.holds(`['error', 'unhandledrejection', 'securitypolicyviolation'].map(name => addEventListener(name, () => window.broken = name))`)
	b.do(chromedp.KeyEvent("wrong" + kb.Enter))
	b.awaitText("dialog", "valid token")
	b.do(chromedp.SetValue("dialog input", secret), chromedp.Focus("dialog input"), chromedp.KeyEvent(kb.Enter))

	b.awaitText("[aria-label='Route lab-results']", "kafka:audit.lab")
	b.await("document.querySelectorAll('.observer .moving').length === 2")
	b.press("Tap WT-KPI")
	b.await("document.querySelector('.observer.off') && document.activeElement.ariaChecked === 'false'")
	if taps := i.sakia("ctl", "taps"); !strings.Contains(taps, "disabled") {
		t.Errorf("the switch has not reached the engine:\n%s", taps)
	}
	b.press("Tap WT-KPI")
	b.await("!document.querySelector('.observer.off')")

	b.do(chromedp.KeyEvent("3"))
	b.press("Attach")
	b.awaitText("#tail", "HASH-")
	b.picture("live")
	if b.holds("document.body.innerText.includes('García')") {
		t.Error("the live tail shows a name")
	}
	b.press("Detach")
	b.awaitText("#live-note", "Detached")
	b.do(chromedp.Click("#live [name=raw]"))
	b.press("Attach")
	b.awaitText("#tail", "<script>window.hacked=1</script>")
	b.press("Detach")

	b.do(chromedp.KeyEvent("2"))
	b.press("Adjust WT-KPI")
	b.do(chromedp.KeyEvent("bdy" + kb.Enter))
	b.awaitText("dialog", `did you mean "body"?`)
	b.picture("adjust")
	b.do(chromedp.SetValue("dialog [name=when]", "body.status != '<b>'"), chromedp.SetValue("dialog [name=sample]", "half"), chromedp.Focus("dialog input"), chromedp.KeyEvent(kb.Enter))
	b.awaitText("dialog [role=alert]", "%")
	if taps := i.sakia("ctl", "taps"); strings.Contains(taps, "<b>") {
		t.Errorf("a part of an adjustment that was refused is in force:\n%s", taps)
	}
	b.do(chromedp.SetValue("dialog [name=sample]", "25%"), chromedp.Focus("dialog input"), chromedp.KeyEvent(kb.Enter))
	b.awaitText("[aria-label='Tap WT-KPI']", "25% of those where body.status != '<b>'")
	b.awaitText("[aria-label='Tap WT-AUDIT']", " behind")
	b.await("!document.querySelector('#toast p') && document.querySelector('.line').getAttribute('d').split(' ').length > 8")
	b.picture("taps")
	b.do(chromedp.KeyEvent("5"))
	b.awaitText("table", "2020-01-31, overdue")
	b.picture("catalogue")
	b.do(chromedp.KeyEvent("1"))
	b.awaitText("#page", "nightly-export")
	b.picture("console")

	b.press("Run nightly-export")
	b.press("Switch between light and dark")
	b.await("document.querySelector('.node.stuck') && getComputedStyle(document.documentElement).colorScheme === 'dark'")
	b.picture("dark")
	b.do(chromedp.KeyEvent("4"))
	b.awaitText(".alarm", "the archive refused "+markup)
	b.awaitText("#page", "volumes")
	b.picture("failures")
	b.press("Peek unredacted")
	b.awaitText("dialog", markup)
	b.do(chromedp.KeyEvent(kb.Escape))
	b.press("Skip…")
	b.do(chromedp.KeyEvent("kafka:lab.poison" + kb.Enter))
	b.awaitText("#page", "Every lane is moving")
	b.do(chromedp.KeyEvent("6"))
	b.awaitText("tbody tr", "to kafka:lab.poison")
	b.picture("audit")
	b.do(chromedp.KeyEvent("7"))
	b.awaitText("[name=store]", "audit (")
	b.do(chromedp.SetValue("#store [name=when]", "body.critical"))
	b.press("Search")
	b.awaitText("#found", "HASH-")
	b.picture("store")
	b.do(chromedp.SetValue("#store [name=when]", "bdy"))
	b.press("Search")
	b.awaitText("#store-note", `did you mean "body"?`)

	for _, wrong := range []string{
		"window.hacked", "window.broken", "document.querySelector('main img, main script, dialog img')",
		"performance.getEntriesByType('resource').some(r => !r.name.startsWith(location.origin))",
	} {
		if b.holds(wrong) {
			t.Error(wrong)
		}
	}
}

func TestTheConsoleWarnsOfAHungServerAndForgetsARevokedCaller(t *testing.T) {
	t.Parallel()
	const routes = `- from: {uri: "timer:t?period=100", steps: [setBody: {constant: García}, to: "store:audit"]}`
	b, address, state := newBrowser(t), testenv.FreeAddress(), t.TempDir()
	start := func(tokens string) instance {
		return startInstance(t, routes, "--admin", address, "--state", state, "--admin-tokens", writeFile(t, "tokens", tokens))
	}
	i, proxy := start("ana bodies "+secret), testenv.NewProxy(t, "127.0.0.1:0", address)
	b.do(chromedp.Navigate("http://" + proxy.Address + "/#live"))
	b.awaitText("dialog[open]", "Log in")
	b.do(chromedp.KeyEvent(secret + kb.Enter))
	b.await("!document.querySelector('#raw').hidden")
	b.do(chromedp.SetValue("#live [name=target]", "t/2"), chromedp.Click("#live [name=raw]"))
	b.press("Attach")
	b.awaitText("#tail", "García")
	b.holds("location.hash = '#store'")
	b.awaitText("[name=store]", "audit (")
	b.do(chromedp.Click("#store [name=raw]"))
	b.press("Search")
	b.awaitText("#found", "García")

	proxy.Set(testenv.Stalled)
	b.awaitText("main", "The server does not answer. What you see is from")
	b.picture("hung")
	i.Signal(syscall.SIGTERM)
	start("ben view another-0123456789")
	proxy.Set(testenv.Down)
	proxy.Set(testenv.Clear)
	b.awaitText("dialog[open]", "Log in")
	b.do(chromedp.KeyEvent("another-0123456789" + kb.Enter))
	b.awaitText("#status", "ben (view)")
	if b.holds("document.body.textContent.includes('García') || document.querySelector('[name=raw]:checked') || document.querySelector('main').innerText.includes('does not answer')") {
		t.Error("the page still has what the last caller saw")
	}
}
