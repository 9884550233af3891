package display

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
	"dshmcp/persistence/planstore"
)

var now = time.UnixMilli(1_800_000_000_000)

func terminal(out io.Writer, width, height int) *Screen {
	return &Screen{out: out, redraws: true, size: func() (int, int) { return width, height }}
}

func someRows() []listing.Row {
	at := func(ago time.Duration) int64 { return now.Add(-ago).UnixMilli() }
	return []listing.Row{
		{SessionID: "session-aaaaaaaa-1", TaskName: "翻译结账页面和购物车里的全部文字", Status: status.Completed, CreatedAt: at(72 * time.Hour), UpdatedAt: at(time.Second), Tokens: 1234567, Workspace: "/家/项目/商店前端"},
		{SessionID: "session-bbbbbbbb-1", TaskName: "two\nlines", Status: status.Running, CreatedAt: at(3 * time.Hour), UpdatedAt: at(time.Minute), Workspace: "/srv/api"},
		{SessionID: "session-cccccccc-1", TaskName: "ask", Status: status.Waiting, Attention: "user-question", CreatedAt: at(5 * time.Minute), UpdatedAt: at(4 * time.Minute), Tokens: 999, Workspace: "/srv/api"},
	}
}

func TestTasksLineUpWithChinese(t *testing.T) {
	var got strings.Builder
	NewScreen(&got).Tasks(someRows(), nil, now)
	const want = `ID        NAME                              STATUS             AGE  ACTIVE     TOKENS  WORKSPACE
aaaaaaaa  翻译结账页面和购物车里的全部文字  completed           3d      1s  1,234,567  /家/项目/商店前端
bbbbbbbb  two lines                         running             3h     60s          0  /srv/api
cccccccc  ask                               waiting: question   5m      4m        999  /srv/api
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestTasksFitATerminal(t *testing.T) {
	for width := 65; width <= 110; width++ {
		var got strings.Builder
		terminal(&got, width, 24).Tasks(someRows(), nil, now)
		lines := strings.Split(got.String(), "\n")
		startOf := func(line int, word string) int {
			before, _, _ := strings.Cut(lines[line], word)
			return runewidth.StringWidth(before)
		}
		tooWide := slices.ContainsFunc(lines, func(line string) bool { return runewidth.StringWidth(line) > width })
		if tooWide || startOf(0, "STATUS") != startOf(1, "completed") || startOf(0, "STATUS") != startOf(3, "waiting: question") {
			t.Fatalf("in %d columns:\n%s", width, &got)
		}
	}
}

func TestBoardKeepsWhatNeedsAPersonOnAShortScreen(t *testing.T) {
	var got strings.Builder
	board := terminal(&got, 100, 6).Board(false)
	if err := board.Draw(someRows(), nil); err != nil {
		t.Fatal(err)
	}
	board.Close()
	frame := regexp.MustCompile(`(?s)^\x1b\[\?1049h.*dshmcp show cccccccc.*WORKSPACE\n[^\n]*cccccccc[^\n]*\n[^\n]*and 2 more[^\n]*\x1b\[\?1049l$`)
	if !frame.MatchString(got.String()) || strings.Count(got.String(), "\n") != 5 {
		t.Errorf("drew %q", &got)
	}
}

func TestBoardRepeatsInAPipeOnlyAfterAChange(t *testing.T) {
	var got strings.Builder
	board := NewScreen(&got).Board(false)
	for _, rows := range [][]listing.Row{someRows(), someRows(), someRows()[1:]} {
		if err := board.Draw(rows, nil); err != nil {
			t.Fatal(err)
		}
	}
	board.Close()
	if strings.Count(got.String(), "STATUS") != 2 || strings.Contains(got.String(), "\x1b") {
		t.Errorf("drew %q", &got)
	}
}

func TestShortIDsGrowUntilTheyDiffer(t *testing.T) {
	got := shortIDs([]string{"session-0123456789abcdef", "session-01234567x9abcdef", "old", "session-old"})
	if want := []string{"0123456789ab", "01234567x9ab", "old", "old"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoControlCodeGetsThroughAndJSONStaysExact(t *testing.T) {
	const forbidden = "\x00\a\b\r\x1b\x7f\u0085\u009b\u061c\u200f\u2028\u202e\u2066"
	alphabet := []rune(forbidden + "\n\t\\\"u0[2J汉👩\u200d")
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		runes := make([]rune, random.IntN(12))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		text := string(runes)
		var encoded strings.Builder
		var decoded string
		if err := NewScreen(&encoded).JSON(text); err != nil || json.Unmarshal([]byte(encoded.String()), &decoded) != nil || decoded != text {
			t.Fatalf("%q came back from %s as %q: %v", text, &encoded, decoded, err)
		}
		if strings.ContainsAny(Escape(text)+encoded.String(), forbidden) || strings.ContainsAny(Line(text), forbidden+"\n\t") {
			t.Fatalf("%q became %q, %q and %q", text, Escape(text), Line(text), &encoded)
		}
	}
	if got := Escape("a\r\n\t👩\u200d💻\x9b"); got != "a\n\t👩\u200d💻\ufffd" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkTenThousandTasks(b *testing.B) {
	rows := make([]listing.Row, 10_000)
	for i := range rows {
		rows[i] = someRows()[i%3]
		rows[i].SessionID = fmt.Sprintf("session-%08x-0000", i)
	}
	for b.Loop() {
		NewScreen(io.Discard).Tasks(rows, nil, now)
	}
}

func TestAPlanStandsAboveItsTasksAndKeepsWorkOnAShortScreen(t *testing.T) {
	plan := func(id string, stands schedule.Status, counts map[schedule.Status]int) planstore.Record {
		record := planstore.Record{ID: id, CreatedAt: now.UnixMilli(), Header: schedule.Header{Status: stands, Counts: counts}}
		record.Terms.Name, record.Terms.Workspace = "port", "/srv/api"
		return record
	}
	plans := []planstore.Record{
		plan("plan-over", schedule.Failed, map[schedule.Status]int{schedule.Skipped: 1}),
		plan("plan-busy", schedule.Running, map[schedule.Status]int{schedule.Completed: 1, schedule.Running: 1}),
		plan("plan-new", schedule.Pending, map[schedule.Status]int{schedule.Queued: 3}),
	}
	rows := someRows()
	rows[0].PlanID, rows[0].PlanStatus = "plan-busy", schedule.Completed
	rows[2].PlanID, rows[2].PlanStatus = "plan-busy", schedule.Running
	firstWords := func(entries []entry) (words []string) {
		var got strings.Builder
		NewScreen(&got).listing(entries, now)
		return regexp.MustCompile(`(?m)^ *\S+`).FindAllString(got.String(), -1)[1:]
	}
	entries := grouped(rows, plans)
	want := []string{"plan-new", "plan-busy", "  aaaaaaaa", "  cccccccc", "bbbbbbbb", "plan-over"}
	if got := firstWords(entries); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	want = []string{"plan-new", "plan-busy", "  cccccccc", "bbbbbbbb"}
	if got := firstWords(mostUrgent(entries, 4)); !slices.Equal(got, want) {
		t.Errorf("with room for four: got %q, want %q", got, want)
	}
}

func TestACounterIsSilentUntilTheWorkIsSlow(t *testing.T) {
	var got strings.Builder
	counter := NewScreen(&got).Counter("Reading")
	counter.dueAt = time.Now().Add(time.Hour)
	counter.Show(1, 5000)
	counter.dueAt = time.Time{}
	counter.Show(2000, 5000)
	counter.Close()
	if want := "Reading: 2,000 of 5,000\n"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}

func TestARunningCheckIsShownInAPipe(t *testing.T) {
	var out strings.Builder
	pipe := &Screen{out: &out}
	pipe.runningChecks([]reply.RunningCheck{{Command: "npm test", Tail: "first\nlast\n"}})
	if text := out.String(); !strings.Contains(text, "npm test") || !strings.HasSuffix(text, "last\n") {
		t.Errorf("the pipe has %q", text)
	}
}
