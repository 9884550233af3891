package direct

import (
	"cmp"
	"context"
	"path"
	"slices"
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

// list gives each entry its real, absolute path.
func (d *Driver) list(ctx context.Context, place Place) (listed Directory, err error) {
	params, err := place.params()
	if err != nil {
		return listed, err
	}
	err = d.call(ctx, "fileList", params, &listed)
	return listed, err
}

// ListDirectory walks breadth first, and enters each real directory once, whatever links lead to it.
func (d *Driver) ListDirectory(ctx context.Context, b Browse) (Directory, error) {
	top, err := d.list(ctx, b.Place)
	if err != nil {
		return top, err
	}
	reply := Directory{Path: top.Path, Entries: []Entry{}}
	var realPaths []string
	add := func(parent Entry, children []Entry) {
		for _, entry := range children {
			if reply.Truncated = len(reply.Entries) == maxDirectoryEntries; reply.Truncated {
				return
			}
			realPaths = append(realPaths, entry.Path)
			if entry.Path = ""; b.Recursive {
				entry.Path, entry.Depth = path.Join(parent.Path, entry.Name), parent.Depth+1
			}
			reply.Entries = append(reply.Entries, entry)
		}
	}
	add(Entry{}, top.Entries)
	entered := map[string]bool{top.Path: true}
	for i := 0; i < len(reply.Entries) && ctx.Err() == nil; i++ {
		entry, place := &reply.Entries[i], Place{Path: realPaths[i]}
		switch {
		case entry.Type == "file" && b.SHA256:
			if f, err := d.readChecked(ctx, place, ""); err != nil {
				entry.SHA256Unavailable = err.Error()
			} else {
				entry.SHA256 = sha256Of(f.Data)
			}
		case entry.Type == "directory" && b.Recursive && entry.Depth != b.MaxDepth && !reply.Truncated && !entered[place.Path]:
			entered[place.Path] = true
			below, err := d.list(ctx, place)
			if err != nil {
				entry.Error = err.Error()
			}
			add(*entry, below.Entries)
		}
	}
	slices.SortFunc(reply.Entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name)) })
	return reply, ctx.Err()
}
