package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/internal/testenv/browser"
)

func TestTheConsoleInChromium(t *testing.T) {
	t.Parallel()
	b := browser.New(t)
	i := startHospital(t, "--admin-tokens", writeFile(t, "tokens", "on-call bodies "+secret))
	b.Do(chromedp.EmulateViewport(1360, 880), chromedp.Navigate(i.url))
	b.AwaitText("dialog[open]", "Log in")
	b.Holds(`['error', 'unhandledrejection', 'securitypolicyviolation'].map(name => addEventListener(name, () => window.broken = name))`)
	b.Do(chromedp.KeyEvent("wrong € ключ" + kb.Enter)) // which no header can hold as it is
	b.AwaitText("dialog", "valid token")
	b.Do(chromedp.SetValue("dialog input", secret), chromedp.Focus("dialog input"), chromedp.KeyEvent(kb.Enter))

	b.AwaitText("[aria-label='Route lab-results']", "kafka:audit.lab")
	b.Await("document.querySelectorAll('.observer .moving').length === 2")
	b.Press("Tap WT-KPI")
	b.Await("document.querySelector('.observer.off') && document.activeElement.ariaChecked === 'false'")
	if taps := i.sakia("ctl", "taps"); !strings.Contains(taps, "disabled") {
		t.Errorf("the switch has not reached the engine:\n%s", taps)
	}
	b.Press("Tap WT-KPI")
	b.Await("!document.querySelector('.observer.off')")

	b.Do(chromedp.KeyEvent("3"))
	b.Press("Attach")
	b.AwaitText("#tail", "HASH-")
	b.Picture("live")
	if b.Holds("document.body.innerText.includes('García')") {
		t.Error("the live tail shows a name")
	}
	// Enter in the condition applies it, and so does the choice of another step.
	b.Do(chromedp.Focus("#live [name=when]"), chromedp.KeyEvent("body.critical"+kb.Enter))
	b.AwaitText("#live-note", "from lab-results/0 where body.critical")
	b.Do(chromedp.Focus("#live [name=target]"), chromedp.KeyEvent(kb.ArrowDown))
	b.Await("document.querySelector('#live-note').innerText.includes(`from ${document.querySelector('#live [name=target]').value} `) && document.querySelector('#live [name=target]').selectedIndex === 1")
	b.Press("Detach")
	b.AwaitText("#live-note", "Detached")
	b.Fill("#live [name=when]", "")
	b.Do(chromedp.Click("#live [name=raw]"))
	b.Press("Attach")
	b.AwaitText("#tail", "<script>window.hacked=1</script>")
	b.Press("Detach")

	b.Do(chromedp.KeyEvent("2"))
	b.Press("Adjust WT-KPI")
	b.Do(chromedp.KeyEvent("bdy" + kb.Enter))
	b.AwaitText("dialog", `did you mean "body"?`)
	b.Picture("adjust")
	b.Do(chromedp.SetValue("dialog [name=when]", "body.status != '<b>'"), chromedp.SetValue("dialog [name=sample]", "half"), chromedp.Focus("dialog input"), chromedp.KeyEvent(kb.Enter))
	b.AwaitText("dialog [role=alert]", "%")
	if taps := i.sakia("ctl", "taps"); strings.Contains(taps, "<b>") {
		t.Errorf("a part of an adjustment that was refused is in force:\n%s", taps)
	}
	b.Do(chromedp.SetValue("dialog [name=sample]", "25%"), chromedp.Focus("dialog input"), chromedp.KeyEvent(kb.Enter))
	b.AwaitText("[aria-label='Tap WT-KPI']", "25% of those where body.status != '<b>'")
	b.AwaitText("[aria-label='Tap WT-AUDIT']", " behind")
	b.Await("!document.querySelector('#toast p') && document.querySelector('.line').getAttribute('d').split(' ').length > 8")
	b.Picture("taps")
	b.Do(chromedp.KeyEvent("5"))
	b.AwaitText("table", "2020-01-31, overdue")
	b.Picture("catalogue")
	b.AwaitText("table", "2020-06-30 00:00:00 UTC\nexpired")
	b.Press("Export as CSV")
	if table := string(testenv.Must(os.ReadFile(b.Saved("taps.csv")))); !strings.Contains(table, "\nWT-STUDY,expired,") {
		t.Errorf("the catalogue is saved as %s", table)
	}
	b.Do(chromedp.KeyEvent("1"))
	b.AwaitText("#page", "nightly-export")
	b.Picture("console")

	b.Do(chromedp.KeyEvent("/"))
	b.Fill("#find input:focus", "") // the test's key press types its character whatever the page does
	b.Do(chromedp.KeyEvent("nightly"))
	b.Await("document.querySelectorAll('#page section').length === 1")
	b.Press("Run nightly-export")
	b.Press("Switch between light and dark")
	b.Await("document.querySelector('.node.stuck') && getComputedStyle(document.documentElement).colorScheme === 'dark'")
	b.Picture("dark")
	b.Do(chromedp.KeyEvent("4"))
	b.AwaitText(".alarm", "the archive refused "+markup)
	b.AwaitText("#page", "volumes")
	b.Picture("failures")
	b.Press("Peek unredacted")
	b.AwaitText("dialog", markup)
	b.Do(chromedp.KeyEvent(kb.Escape))
	b.Press("Skip…")
	b.Do(chromedp.KeyEvent("kafka:lab.poison" + kb.Enter))
	b.AwaitText("#page", "Every lane is moving")
	b.Do(chromedp.KeyEvent("6"))
	b.AwaitText("tbody tr", "to kafka:lab.poison")
	b.Picture("audit")
	b.Do(chromedp.KeyEvent("7"))
	b.AwaitText("[name=store]", "audit (")
	b.Do(chromedp.SetValue("#store [name=when]", "body.critical"))
	b.Press("Search")
	b.AwaitText("#found", "HASH-")
	b.Picture("store")
	// A time on the screen finds its entry, although the browser is half a day from UTC.
	b.Holds("window.shownAt = document.querySelector('#store [name=since]').value = document.querySelector('#found time').innerText")
	b.Press("Search")
	b.Await("document.querySelector('#found time')?.innerText === shownAt")
	b.Fill("#store [name=since]", "", "#store [name=message_id]", "none")
	b.Do(chromedp.Focus("#store [name=message_id]"), chromedp.KeyEvent(kb.Enter))
	b.AwaitText("#store-note", "0 found")
	b.Do(chromedp.SetValue("#store [name=when]", "bdy"))
	b.Press("Search")
	b.AwaitText("#store-note", `did you mean "body"?`)

	for _, wrong := range []string{
		"window.hacked", "window.broken", "document.querySelector('main img, main script, dialog img')",
		"performance.getEntriesByType('resource').some(r => !r.name.startsWith(location.origin))",
	} {
		if b.Holds(wrong) {
			t.Error(wrong)
		}
	}
}

func TestTheConsoleWarnsOfAHungServerAndForgetsARevokedCaller(t *testing.T) {
	t.Parallel()
	const routes = `- from: {uri: "timer:t?period=100", steps: [setBody: {constant: García}, to: "store:audit"]}`
	b, address, state := browser.New(t), testenv.FreeAddress(), t.TempDir()
	start := func(tokens string) instance {
		return startInstance(t, routes, "--admin", address, "--state", state, "--admin-tokens", writeFile(t, "tokens", tokens))
	}
	i, proxy := start("ana bodies "+secret), testenv.NewProxy(t, "127.0.0.1:0", address)
	b.Do(chromedp.Navigate("http://" + proxy.Address + "/#live"))
	b.AwaitText("dialog[open]", "Log in")
	b.Do(chromedp.KeyEvent(secret + kb.Enter))
	b.Await("!document.querySelector('#raw').hidden")
	b.Do(chromedp.SetValue("#live [name=target]", "t/2"), chromedp.Click("#live [name=raw]"))
	b.Press("Attach")
	b.AwaitText("#tail", "García")
	b.Holds("location.hash = '#store'")
	b.AwaitText("[name=store]", "audit (")
	b.Do(chromedp.Click("#store [name=raw]"))
	b.Press("Search")
	b.AwaitText("#found", "García")
	b.Press("Export")
	if lines := string(testenv.Must(os.ReadFile(b.Saved("audit.ndjson")))); !strings.Contains(lines, `"body":"García"`) {
		t.Errorf("the store is saved as %s", lines)
	}
	b.Press("Search")
	b.AwaitText("#found", "García")

	proxy.Set(testenv.Stalled)
	b.AwaitText("main", "The server does not answer. What you see is from")
	b.Picture("hung")
	i.Signal(syscall.SIGTERM)
	start("ben view another-0123456789")
	proxy.Set(testenv.Down)
	proxy.Set(testenv.Clear)
	b.AwaitText("dialog[open]", "Log in")
	b.Do(chromedp.KeyEvent("another-0123456789" + kb.Enter))
	b.AwaitText("#status", "ben (view)")
	if b.Holds("document.body.textContent.includes('García') || document.querySelector('[name=raw]:checked') || document.querySelector('main').innerText.includes('does not answer')") {
		t.Error("the page still has what the last caller saw")
	}
}

func TestTheConsoleHasASteadyRateForASlowRouteAndAllOfALongBody(t *testing.T) {
	t.Parallel()
	b := browser.New(t)
	i := startInstance(t, `
- from: {uri: "timer:slow?delay=0&period=4s", steps: [setBody: {expr: 'repeat("7,", 40000)'}, to: "store:audit"]}
- from: {uri: "timer:new?delay=0&repeatCount=1", steps: [setBody: {constant: '{"<b>zorb":1}'}, wireTap: {id: WT, uri: "mock:copies", redact: pii}]}
- errorHandler: {deadLetterChannel: "mock:dead"}
- from: {uri: "timer:quiet?delay=0&repeatCount=1", steps: [rollback: once]}
- from: {uri: "timer:noisy?delay=100&period=1&repeatCount=150", steps: [rollback: often]}`, "--admin-tokens", writeFile(t, "tokens", "ana bodies "+secret))
	b.Do(chromedp.Navigate(i.url))
	b.AwaitText("dialog[open]", "Log in")
	b.Do(chromedp.KeyEvent(secret + kb.Enter))
	// The figures come from samples that are made up, so that no real time has to pass.
	b.Holds(`import('./console/api.js').then(({state, sample, rate}) => {
		const real = performance.now, before = state.routes, rates = [];
		for (let second = 0; second < 100; second++) {
			performance.now = () => second * 1000 + 1e9;
			state.routes = [{id: 'r', steps: [{number: 0, messages: Math.floor(Math.min(second, 60) / 5)}]}];
			sample();
			rates.push(rate('r/0'));
		}
		[performance.now, state.routes, window.rates] = [real, before, rates];
	})`)
	b.Await("window.rates?.slice(10, 65).every(rate => Math.abs(rate - 0.2) < 0.001) && rates.at(-1) === 0")

	b.Holds("location.hash = '#taps'")
	b.Press("Unknown fields of WT")
	b.AwaitText("dialog[open]", "<b>zorb")
	b.Picture("unknown")
	b.Press("Close")

	b.Holds("location.hash = '#failures'")
	b.Await("/often\\s+100/.test(document.querySelector('#page').innerText) && /once\\s+1/.test(document.querySelector('#page').innerText)")
	b.Holds("location.hash = '#store'")
	b.AwaitText("[name=store]", "audit (")
	b.Do(chromedp.Click("#store [name=raw]"))
	b.Press("Search")
	b.AwaitText("#found", "only the start of the body")
	b.Press("Save it whole")
	if body := testenv.Must(os.ReadFile(b.Saved("audit-1.body"))); len(body) != 80_000 {
		t.Errorf("%d bytes of 80,000 are saved", len(body))
	}
}
