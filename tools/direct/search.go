package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"dshmcp/logtail"
)

const (
	maxMatches    = 20
	maxQueryBytes = 1000
	snippetBefore = 60
	snippetAfter  = 140
)

// Query is a search of what was said in sessions.
type Query struct {
	Query string `json:"query" required:"yes" doc:"Words or \"quoted phrases\" that must all occur in one message, in any letter case."`
	Limit int    `json:"limit" min:"1" max:"20" doc:"Default and cap 20."`
}

// Match is a session and the first place in it that matched.
type Match struct {
	Listed
	Snippet string `json:"snippet"`
}

// Matches are the latest sessions first.
type Matches struct {
	Items   []Match `json:"items"`
	HasMore bool    `json:"hasMore"`
	// Unreadable counts the logs that could not be searched to their end.
	Unreadable int `json:"unreadable,omitempty"`
}

var queryTerm = regexp.MustCompile(`"[^"]*"|[^\s"]+`)

func termsOf(query string) (terms []*regexp.Regexp, err error) {
	if len(query) > maxQueryBytes {
		return nil, fmt.Errorf("query is over the limit of %d bytes", maxQueryBytes)
	}
	for _, term := range queryTerm.FindAllString(query, -1) {
		if words := strings.Fields(regexp.QuoteMeta(strings.Trim(term, `"`))); len(words) > 0 {
			terms = append(terms, regexp.MustCompile(`(?i)`+strings.Join(words, `\s+`)))
		}
	}
	if terms == nil {
		return nil, errors.New("query has no word to look for")
	}
	return terms, nil
}

// Search reads the logs, so it needs no index in DSH.
func (d *Driver) Search(ctx context.Context, q Query) (Matches, error) {
	reply := Matches{Items: []Match{}}
	terms, err := termsOf(q.Query)
	if err != nil {
		return reply, err
	}
	all, err := d.summaries(ctx)
	if err != nil {
		return reply, err
	}
	for _, s := range all {
		if ctx.Err() != nil {
			return reply, ctx.Err()
		}
		snippet := ""
		path, err := d.logOf(ctx, s.SessionID, s.Cwd)
		if err == nil {
			_, err = logtail.Scan(path, logtail.Full, func(event logtail.Event) {
				if snippet == "" {
					snippet = snippetOf(spoken(event), terms)
				}
			})
		}
		switch {
		case snippet != "" && len(reply.Items) == cmp.Or(q.Limit, maxMatches):
			reply.HasMore = true
			return reply, nil
		case snippet != "":
			reply.Items = append(reply.Items, Match{listed(s), snippet})
		case err != nil && (!s.Blank || !errors.Is(err, fs.ErrNotExist)):
			reply.Unreadable++
		}
	}
	return reply, nil
}

// spoken is the text of a prompt or a reply. Injected context is in every session, so it would match in all.
func spoken(event logtail.Event) string {
	switch data := event.Data.(type) {
	case logtail.Reply:
		return data.Text
	case logtail.Message:
		if data.PromptID() != "" {
			return data.Text
		}
	}
	return ""
}

func snippetOf(text string, terms []*regexp.Regexp) string {
	if slices.ContainsFunc(terms, func(term *regexp.Regexp) bool { return !term.MatchString(text) }) {
		return ""
	}
	at := terms[0].FindStringIndex(text)[0]
	before, _ := tail(text[:at], snippetBefore)
	after, _ := head(text[at:], snippetAfter)
	return strings.Join(strings.Fields(before+after), " ")
}
