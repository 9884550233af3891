package display

import (
	"os"

	"golang.org/x/sys/windows"
)

// understandsSequences asks for escape sequences, which a Windows console ignores by default.
func understandsSequences(console *os.File) bool {
	handle := windows.Handle(console.Fd())
	var mode uint32
	return windows.GetConsoleMode(handle, &mode) == nil && windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
