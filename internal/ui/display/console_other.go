//go:build !windows

package display

import "os"

func understandsSequences(*os.File) bool { return true }
