// Package browser drives the console in Chromium, for tests.
package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	cdp "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sakia-go/sakia/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the console")

// Browser is one tab.
type Browser struct {
	t         *testing.T
	downloads string
	ctx       context.Context
}

// New starts a browser that can reach only loopback, and is closed when the test ends. Its time zone is far from UTC.
func New(t *testing.T) Browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.NoSandbox, chromedp.Env("TZ=Pacific/Auckland"),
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
	b := Browser{t, t.TempDir(), ctx}
	testenv.Must(chromedp.CallBrowser(ctx, cdp.SetDownloadBehavior, cdp.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads}))
	return b
}

// Do runs browser actions, and ends the test if one fails.
func (b Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testenv.Check(b.t, chromedp.Do(b.ctx, steps...))
}

// Holds reports whether a JavaScript condition is true.
func (b Browser) Holds(condition string) bool {
	b.t.Helper()
	holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
	if err != nil {
		b.t.Fatalf("%s: %v", condition, err)
	}
	return holds
}

// Await waits until a JavaScript condition is true.
func (b Browser) Await(condition string) {
	b.t.Helper()
	testenv.Eventually(b.t, condition, func() bool { return b.Holds(condition) })
}

// AwaitText waits until the element that selector finds contains text.
func (b Browser) AwaitText(selector, text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

// Press activates a button using only the keyboard. It finds the button by its label or its text.
func (b Browser) Press(name string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("[...document.querySelectorAll('button')].some(b => b.checkVisibility() && !b.disabled && (b.ariaLabel ?? b.innerText) === %q)", name))
	for range 200 {
		if b.Holds(fmt.Sprintf("document.activeElement.matches('button') && (document.activeElement.ariaLabel ?? document.activeElement.innerText) === %q", name)) {
			b.Do(chromedp.KeyEvent(kb.Enter))
			return
		}
		b.Do(chromedp.KeyEvent(kb.Tab))
	}
	b.t.Fatalf("the Tab key does not reach %s", name)
}

// Picture saves a screenshot, if the -screenshots flag is set.
func (b Browser) Picture(name string) {
	if *screenshots != "" {
		testenv.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), testenv.Must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot())), 0o600))
	}
}

// Fill sets the values of a form's fields. Its arguments are pairs of a selector and a value.
func (b Browser) Fill(fields ...string) {
	b.t.Helper()
	for i := 0; i+1 < len(fields); i += 2 {
		b.Await(fmt.Sprintf("(field => field && (field.value = %[2]q, field.value === %[2]q))(document.querySelector(%[1]q))", fields[i], fields[i+1]))
	}
}

// Saved waits for a download, and returns its path.
func (b Browser) Saved(name string) string {
	b.t.Helper()
	path := filepath.Join(b.downloads, name)
	testenv.Eventually(b.t, "the download of "+name, func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	})
	return path
}
