//go:build !darwin

package deps

import "os"

// clone is for systems where a plain copy makes no reflink.
func clone(string, *os.Root, string) bool { return false }
