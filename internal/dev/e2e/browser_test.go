package e2e

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"dshmcp/internal/dev/lab"
)

// page is a tab in a real Chromium of its own.
type page struct {
	w   *world
	ctx context.Context
	// faults collects uncaught exceptions and what the browser refused for security.
	faults        transcript
	expectsFaults bool
}

func (w *world) browse(url string) *page {
	w.t.Helper()
	ctx, closeBrowser, err := lab.OpenBrowser(w.ctx)
	w.must(err)
	w.t.Cleanup(closeBrowser)

	p, messages := &page{w: w, ctx: ctx}, chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				fmt.Fprintln(&p.faults, message)
			}
		}
	}()
	w.t.Cleanup(p.quiet)
	p.do(chromedp.Navigate(url))
	return p
}

// newTab waits for the tab that the page has opened.
func (p *page) newTab() (tab *page) {
	p.w.t.Helper()
	p.until("a tab opens", func() bool {
		targets, _ := chromedp.Targets(p.ctx)
		for _, target := range targets {
			if target.Type == "page" && !target.Attached && strings.HasPrefix(target.URL, "http") {
				ctx, closeTab := chromedp.NewContext(p.ctx, chromedp.WithTargetID(target.TargetID))
				p.w.t.Cleanup(closeTab)
				tab = &page{w: p.w, ctx: ctx}
			}
		}
		return tab != nil
	})
	return tab
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.w.t.Helper()
	p.w.must(chromedp.Do(p.ctx, steps...))
}

// eval returns an expression's value as a string, or an empty one if it throws.
func (p *page) eval(expression string) string {
	value, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	return value
}

// until waits for a condition, and on failure says what the page showed.
func (p *page) until(what string, condition func() bool) {
	p.w.t.Helper()
	// Giving up before the test does leaves a browser to ask.
	deadline, _ := p.ctx.Deadline()
	ctx, cancel := context.WithDeadline(p.ctx, deadline.Add(-5*time.Second))
	defer cancel()
	if lab.Until(ctx, condition) != nil {
		p.w.t.Fatalf("waiting until %s; the page shows:\n%s\n%s", what, p.eval("document.body.innerText"), &p.faults)
	}
}

func (p *page) text(selector string) string {
	return p.eval("document.querySelector(" + strconv.Quote(selector) + ").innerText")
}

func (p *page) shows(selector string, words ...string) {
	p.w.t.Helper()
	for _, word := range words {
		p.until(selector+" shows "+word, func() bool { return strings.Contains(p.text(selector), word) })
	}
	const ownWords = "[...document.querySelectorAll('.error, .outcome, .review, dialog, .concern h3')].map((each) => each.innerText)"
	if said := p.eval(ownWords); forAModel.MatchString(said) {
		p.w.t.Fatalf("the page says to a person what is meant for a model: %s", said)
	}
}

// forAModel finds the names of tools and of their arguments.
var forAModel = regexp.MustCompile(`dsh_[a-z]+|\bpoll\b|\bforce\b|acceptTests|onConflict|(session|approval|plan|wait)Id`)

func (p *page) lacks(selector, word string) {
	p.w.t.Helper()
	p.until(selector+" no longer shows "+word, func() bool {
		return p.eval(fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, word)) == "false"
	})
}

// is waits until an expression has a value.
func (p *page) is(expression string, want any) {
	p.w.t.Helper()
	p.until(fmt.Sprint(expression, " is ", want), func() bool { return p.eval(expression) == fmt.Sprint(want) })
}

func (p *page) counts(selector string, want int) {
	p.w.t.Helper()
	p.is("document.querySelectorAll("+strconv.Quote(selector)+").length", want)
}

func (p *page) press(keys ...string) {
	p.w.t.Helper()
	for _, key := range keys {
		p.do(chromedp.KeyEvent(key))
	}
}

// aim returns the middle of the innermost element of a kind with a text, once it is on and nothing covers it.
// It leaves the element in window.aimedAt.
func (p *page) aim(selector, text string) (x, y float64) {
	p.w.t.Helper()
	p.until(selector+" "+text+" can be clicked", func() bool {
		_, err := fmt.Sscanf(p.eval(fmt.Sprintf(`(() => {
			const fits = (each) => each.checkVisibility() && each.innerText.includes(%q) && !each.disabled
			window.aimedAt = [...document.querySelectorAll(%q)].findLast(fits)
			aimedAt.scrollIntoView({block: 'nearest'})
			const box = aimedAt.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2]
			return aimedAt.contains(document.elementFromPoint(...at)) && at
		})()`, text, selector)), "%g,%g", &x, &y)
		return err == nil
	})
	return x, y
}

// click presses the mouse on what aim finds. The page is live, so it aims again if that has moved meanwhile.
func (p *page) click(selector, text string) {
	p.w.t.Helper()
	for {
		x, y := p.aim(selector, text)
		p.eval(`(() => {
			window.hit = false
			window.guard = new AbortController()
			addEventListener('click', (event) => {
				window.hit ||= aimedAt.contains(event.target)
				if (!hit) event.preventDefault(), event.stopPropagation()
			}, {capture: true, signal: guard.signal})
		})()`)
		p.do(chromedp.MouseClickXY(x, y))
		if p.eval("(guard.abort(), hit)") == "true" {
			return
		}
	}
}

// clickImpatiently clicks a button, and then four times a second for a second and a half any steering button
// that is on. The page's own timers set the pace, so a slow machine changes nothing.
func (p *page) clickImpatiently(label string) {
	p.w.t.Helper()
	p.until(label+" is clicked", func() bool {
		return p.eval(fmt.Sprintf(`(() => {
			const buttons = () => [...document.querySelectorAll('button.steers:enabled')]
			buttons().find((button) => button.innerText === %q).click()
			for (let ms = 250; ms <= 1500; ms += 250) setTimeout(() => buttons().forEach((each) => each.click()), ms)
			return new Promise((resolve) => setTimeout(resolve, 1600, true))
		})()`, label)) == "true"
	})
}

// quiet fails the test if the page has thrown, or broken its own policy.
func (p *page) quiet() {
	p.w.t.Helper()
	if faults := p.faults.String(); faults != "" && !p.expectsFaults {
		p.w.t.Errorf("the browser logged:\n%s", faults)
	}
}
