// Package plugin embeds the bridge plugin that runs inside DSH.
package plugin

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
)

//go:embed src/*.mjs
var sources embed.FS

// Files returns the plugin's modules. The entry point is index.mjs.
func Files() fs.FS {
	files, _ := fs.Sub(sources, "src") // fails only for an invalid name
	return files
}

// Hash identifies this build of the plugin. DSH caches code by path, so each
// build is installed in a folder of this name.
func Hash() string {
	digest := sha256.New()
	names, _ := fs.Glob(sources, "src/*.mjs")
	for _, name := range names {
		body, _ := sources.ReadFile(name)
		_, _ = fmt.Fprintf(digest, "%s %d\n%s", name, len(body), body)
	}
	return hex.EncodeToString(digest.Sum(nil))[:16]
}
