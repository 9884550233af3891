package actors

import (
	"testing"
	"testing/synctest"
	"time"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
)

// startPeek opens a peek with no time limit to speak of, and returns once that is at rest.
func (p *process) startPeek() <-chan reply.Updates {
	defer synctest.Wait()
	ended := make(chan reply.Updates, 1)
	go func() {
		updates, _, _ := p.Await(p.w.Context(), news.Query{Caller: "me", Peeks: true, Timeout: 24 * time.Hour})
		ended <- updates
	}()
	return ended
}

func TestAPeekOutlastsAWaitsCapAndLeavesTheNews(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		task := p.delegate()
		peek := p.startPeek()
		time.Sleep(time.Hour)
		if len(peek) > 0 {
			w.Fatal("the peek ended with no news")
		}
		w.dsh.end(task, "completed", "done")
		if !(<-peek).Due {
			w.Fatal("an outcome is not worth a wake")
		}
		w.expect(p.wait(), "s1 completed done; 0 remain")
	})
}

func TestAPeekPassesOverWhatAPollTakes(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		task := p.delegate()
		peek := p.startPeek()
		pollWhile := func(happens func()) {
			go func() {
				query := news.Query{Caller: "me", SessionIDs: []string{task}, Poll: &news.Poll{}, Timeout: time.Minute}
				query.Room = 30_000
				_, tellings, _ := p.Await(w.Context(), query)
				p.Confirm(tellings)
			}()
			synctest.Wait()
			happens()
			time.Sleep(time.Second)
		}
		pollWhile(func() { w.report(task, "found") })
		if len(peek) > 0 {
			w.Fatal("the peek ended for a report that a poll has told")
		}
		pollWhile(func() { w.dsh.end(task, "completed", "done") })
		if (<-peek).Due {
			w.Fatal("an outcome that a poll has told is worth a wake")
		}
	})
}

func TestAnHeirIsToldWhatItsCallerHasYetToHear(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		waitAs := func(heir string) told {
			w.must(p.options.Store.NameHeir(w.Context(), heir, "me"))
			got := <-p.openWaitAs(w.Context(), heir)
			p.Confirm(got.tellings)
			return got
		}
		heard, unheard := p.delegate(), p.delegate()
		w.dsh.end(heard, "completed", "heard")
		w.report(unheard, "heard")
		time.Sleep(time.Second)
		p.Confirm(w.expect(p.wait(), "s1 completed heard; s2 running #heard; 1 remain").tellings)
		w.report(unheard, "unheard")
		w.dsh.end(unheard, "completed", "unheard")
		time.Sleep(time.Second)

		// No heir takes the news from another, or from the caller.
		const news = "s2 completed unheard #unheard; 0 remain"
		w.expect(waitAs("first"), news)
		w.expect(waitAs("first"), "0 remain")
		w.expect(waitAs("second"), news)
		time.Sleep(25 * time.Hour)
		w.expect(waitAs("late"), "0 remain")
		w.expect(p.wait(), news)

		// An open wait takes in what the caller delegates meanwhile.
		p.delegate()
		waiting := p.openWaitAs(w.Context(), "late")
		time.Sleep(time.Second)
		w.dsh.end(p.delegate(), "completed", "later")
		w.expect(<-waiting, "s4 completed later; 1 remain")
	})
}
