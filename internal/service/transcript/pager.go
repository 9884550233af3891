package transcript

import (
	"slices"
	"sync"

	"dshmcp/actors"
)

// rememberedTasks is how many transcripts can be paged side by side without reading from the start.
const rememberedTasks = 8

// Pager renders only the stretches of a transcript that a page needs. It remembers where
// each began, so reading on costs the same anywhere. The zero value is ready.
type Pager struct {
	// mu also keeps many pages at once from each holding a stretch.
	mu sync.Mutex
	// books has the most recently used last.
	books []*book
}

// edition is what fixes a transcript's text.
type edition struct {
	logPath string
	logSize int64
	reports int
}

type book struct {
	edition
	// bookmarks are the starts of the stretches that have been rendered, and of the next.
	bookmarks []bookmark
	// text is the last stretch that was rendered, which starts at bookmarks[open].
	text string
	open int
}

type bookmark struct {
	place
	// offset counts the bytes of Markdown before it.
	offset int
}

// Around returns a run of the transcript's Markdown that covers the bytes from one offset
// to another, as far as they exist, and the offset at which that run starts.
func (p *Pager) Around(task *actors.Snapshot, from, to int) (text string, offset int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.bookOf(task)
	i := 0
	for i+1 < len(b.bookmarks) && b.bookmarks[i+1].offset <= from {
		i++
	}
	offset = b.bookmarks[i].offset
	for ; !b.bookmarks[i].ended && b.bookmarks[i].offset <= to; i++ {
		stretch := b.render(task, i)
		if end := b.bookmarks[i+1].offset; end <= from {
			offset = end
		} else {
			text += stretch
		}
	}
	return text, offset
}

func (p *Pager) bookOf(task *actors.Snapshot) *book {
	wanted := edition{task.Task.LogPath, task.Task.LogSize, len(task.Mailbox.Reports)}
	found := &book{edition: wanted, open: -1}
	i := slices.IndexFunc(p.books, func(b *book) bool { return b.logPath == wanted.logPath })
	if i >= 0 {
		found = p.books[i].asOf(wanted)
		p.books = slices.Delete(p.books, i, i+1)
	}
	if len(found.bookmarks) == 0 {
		found.bookmarks = []bookmark{{place: start(task)}}
	}
	if len(p.books) == rememberedTasks {
		p.books = slices.Delete(p.books, 0, 1)
	}
	p.books = append(p.books, found)
	return found
}

// asOf keeps the bookmarks that still hold. A log only grows, which changes its last stretch alone.
func (b *book) asOf(wanted edition) *book {
	if b.edition == wanted {
		return b
	}
	next := &book{edition: wanted, open: -1}
	if wanted.logSize > b.logSize && wanted.reports == b.reports {
		next.bookmarks = slices.DeleteFunc(b.bookmarks, func(mark bookmark) bool { return mark.ended })
	}
	return next
}

// render returns stretch i, and sets the bookmark after it.
func (b *book) render(task *actors.Snapshot, i int) string {
	if b.open == i {
		return b.text
	}
	said, next := b.bookmarks[i].read(task)
	b.text, b.open = Markdown(said), i
	after := bookmark{next, b.bookmarks[i].offset + len(b.text)}
	if i+1 == len(b.bookmarks) || b.bookmarks[i+1].offset != after.offset || b.bookmarks[i+1].ended != after.ended {
		b.bookmarks = append(b.bookmarks[:i+1], after)
	}
	return b.text
}
