package logtail

// Entry is one message, tool call or tool result of a conversation.
type Entry struct {
	Event
	// Inherited marks a fork's prefix.
	Inherited bool
}

// Transcript reads a log's Message, Reply, ToolCall, ToolResult and TurnEnd
// events in full, each with its turn. With an error it returns what came before it.
func Transcript(path string) ([]Entry, error) {
	var entries []Entry
	var turn, step int
	_, err := Scan(path, Full, func(event Event) {
		if event.Turn > 0 {
			turn, step = event.Turn, event.Step
		}
		event.Turn, event.Step = turn, step
		switch event.Data.(type) {
		case Message, Reply, ToolCall, ToolResult, TurnEnd:
			entries = append(entries, Entry{Event: event})
		case SeedEnd:
			for i := range entries {
				entries[i].Inherited = true
			}
		}
	})
	return entries, err
}
