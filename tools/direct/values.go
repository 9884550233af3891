package direct

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

func milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

func timestamp(unixMs int64) string {
	return time.UnixMilli(unixMs).UTC().Format("2006-01-02T15:04:05.000Z")
}

func sha256Of(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// unlessFalse reads a flag whose default is true.
func unlessFalse(flag *bool) bool { return flag == nil || *flag }

// flagWord reads an argument that is a flag or something more. An omitted one is "false".
func flagWord(value any) string {
	return strings.ToLower(strings.TrimSpace(fmt.Sprint(cmp.Or[any](value, false))))
}

// head returns the first limit characters of text, or all of it for a limit of 0.
func head(text string, limit int) (kept string, cut bool) {
	count := 0
	for i := range text {
		if limit > 0 && count == limit {
			return text[:i], true
		}
		count++
	}
	return text, false
}

// tail returns the last limit characters of text.
func tail(text string, limit int) (kept string, cut bool) {
	start := len(text)
	for ; limit > 0 && start > 0; limit-- {
		_, width := utf8.DecodeLastRuneInString(text[:start])
		start -= width
	}
	return text[start:], start > 0
}
