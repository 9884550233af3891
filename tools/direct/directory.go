package direct

import (
	"cmp"
	"context"
	"path"
	"slices"

	"dshmcp/internal/dsh/bridge"
)

const maxDirectoryEntries = 2000

// Browse asks for a directory's entries.
type Browse struct {
	Place
	Recursive bool `json:"recursive" doc:"Walk subdirectories, up to 2000 entries."`
	MaxDepth  int  `json:"maxDepth" min:"1" doc:"For recursive; 1 is the directory itself."`
	SHA256    bool `json:"sha256" doc:"Hash each file."`
}

// Directory is a listing, sorted by path.
type Directory struct {
	Path      string  `json:"path"`
	Entries   []Entry `json:"entries"`
	Truncated bool    `json:"truncated,omitempty"`
}

// Entry is a file or a directory. Only a recursive listing gives Path and Depth.
type Entry struct {
	Name              string `json:"name"`
	Type              string `json:"type"`
	Size              *int64 `json:"size,omitempty"`
	Path              string `json:"path,omitempty"`
	Depth             int    `json:"depth,omitempty"`
	SHA256            string `json:"sha256,omitempty"`
	SHA256Unavailable string `json:"sha256Unavailable,omitempty"`
	// Error is why a directory could not be walked.
	Error string `json:"error,omitempty"`
}

// walk is a listing being made.
type walk struct {
	Browse
	listing Directory
	// realPaths has the real, absolute path of each entry.
	realPaths []string
	entered   map[string]bool
}

func (w *walk) add(parent Entry, children []bridge.DirectoryEntry) {
	for _, child := range children {
		if len(w.listing.Entries) == maxDirectoryEntries {
			w.listing.Truncated = true
			return
		}
		entry := Entry{Name: child.Name, Type: child.Type, Size: child.Size}
		if w.Recursive {
			entry.Path, entry.Depth = path.Join(parent.Path, child.Name), parent.Depth+1
		}
		w.listing.Entries = append(w.listing.Entries, entry)
		w.realPaths = append(w.realPaths, child.Path)
	}
}

func (w *walk) mayEnter(entry Entry, realPath string) bool {
	return w.Recursive && entry.Depth != w.MaxDepth && !w.listing.Truncated && !w.entered[realPath]
}

// ListDirectory walks breadth first, and enters each real directory once, whatever links lead to it.
func (d *Driver) ListDirectory(ctx context.Context, b Browse) (Directory, error) {
	place, err := b.expanded()
	if err != nil {
		return Directory{}, err
	}
	top, err := d.plugin.ListDirectory(ctx, place)
	if err != nil {
		return Directory{}, err
	}
	listing := Directory{Path: top.Path, Entries: []Entry{}}
	w := walk{Browse: b, listing: listing, entered: map[string]bool{top.Path: true}}
	w.add(Entry{}, top.Entries)
	for i := 0; i < len(w.listing.Entries) && ctx.Err() == nil; i++ {
		entry, realPath := &w.listing.Entries[i], w.realPaths[i]
		switch {
		case entry.Type == "file" && b.SHA256:
			d.addHash(ctx, entry, realPath)
		case entry.Type == "directory" && w.mayEnter(*entry, realPath):
			w.entered[realPath] = true
			below, err := d.plugin.ListDirectory(ctx, bridge.Place{Path: realPath})
			if err != nil {
				entry.Error = err.Error()
			}
			w.add(*entry, below.Entries)
		}
	}
	slices.SortFunc(w.listing.Entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name))
	})
	return w.listing, ctx.Err()
}

func (d *Driver) addHash(ctx context.Context, entry *Entry, realPath string) {
	file, err := d.readChecked(ctx, Place{Path: realPath}, "")
	if err != nil {
		entry.SHA256Unavailable = err.Error()
		return
	}
	entry.SHA256 = sha256Of(file.Data)
}
