// Package browsertest drives a headless Chromium through pages that a test serves on loopback.
// Every method fails the test if it cannot do its work. Selectors are CSS.
package browsertest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// patience only keeps a broken test from hanging.
const patience = time.Minute

// Browser is one tab, in a profile of its own.
type Browser struct {
	t   testing.TB
	tab context.Context
}

// Start starts the Chromium that HOLDPOINT_TEST_CHROMIUM names, or the one on PATH.
func Start(t testing.TB) *Browser {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("HOLDPOINT_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		storetest.Missing(t, "chromium on PATH or in HOLDPOINT_TEST_CHROMIUM")
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium's sandbox refuses to start as root
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)...)
	t.Cleanup(release)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	// The first action starts the browser, which lives as long as that action's context.
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("starting %s: %v", path, err)
	}
	b := &Browser{t, tab}
	b.Emulate(Desktop)
	return b
}

// For returns the same tab for a subtest, which spares it the start of a browser.
func (b *Browser) For(t testing.TB) *Browser { return &Browser{t, b.tab} }

// Run runs any chromedp action.
func Run[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Eval returns the value of a JavaScript expression, and waits for it if it is a promise.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return Run(b, fmt.Sprintf("evaluating %.200s", expression), chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Screen is what a page is shown on.
type Screen struct {
	Width, Height int64
	Scheme        string // light or dark
	Media         string // print, or empty for a screen
}

// The screens that pages have to suit.
var (
	Desktop = Screen{1280, 800, "light", ""}
	Phone   = Screen{375, 740, "dark", ""}
	Paper   = Screen{720, 1000, "light", "print"}
)

// InZone moves the browser to a time zone.
func (b *Browser) InZone(name string) {
	b.t.Helper()
	Run(b, "changing the time zone", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name})
		return err
	}))
}

// Emulate changes the screen.
func (b *Browser) Emulate(s Screen) {
	b.t.Helper()
	Run(b, "changing the screen", chromedp.Steps(chromedp.EmulateViewport(s.Width, s.Height),
		chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.Scheme}}
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: s.Media, Features: scheme})
			return err
		})))
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	Run(b, "opening "+url, chromedp.Navigate(url))
}

// Type types into a field.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	Run(b, "typing into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Click clicks something that stays on the page.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	Run(b, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link or a form's button, and waits for the page that follows.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	Run(b, "following "+selector, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector)))
		return err
	}))
}

// Has reports whether the page has an element.
func (b *Browser) Has(selector string) bool {
	b.t.Helper()
	return Eval[bool](b, `document.querySelector(`+strconv.Quote(selector)+`) !== null`)
}

// Await waits until the page shows some text, even if the page reloads meanwhile.
func (b *Browser) Await(text string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	for last := ""; !strings.Contains(last, text); time.Sleep(20 * time.Millisecond) {
		if shown, err := chromedp.Run(ctx, chromedp.Evaluate[string](`document.body.innerText`)); err == nil {
			last = shown
		} else if ctx.Err() != nil {
			b.t.Fatalf("the page never showed %q. It shows:\n%s", text, last)
		}
	}
}

// Screenshot saves the whole page as name.png, if HOLDPOINT_TEST_SCREENSHOTS names a folder.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("HOLDPOINT_TEST_SCREENSHOTS"); dir != "" {
		picture := Run(b, "taking a screenshot", chromedp.FullScreenshot(100))
		if err := os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}
