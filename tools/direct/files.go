package direct

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/dsh/bridge"
)

const (
	maxImageBytes = 8 << 20
	maxEditGrowth = 32 << 20
)

// Place names a file or a directory.
type Place struct {
	Path string `json:"path" required:"yes" doc:"Absolute, or relative to cwd."`
	Cwd  string `json:"cwd" doc:"Default: DSH's own directory."`
}

func (p Place) expanded() (bridge.Place, error) {
	path, pathErr := paths.Expand(p.Path)
	cwd, cwdErr := paths.Expand(p.Cwd)
	return bridge.Place{Path: path, Cwd: cwd}, errors.Join(pathErr, cwdErr)
}

// look reads from whatever is at a place, which may be nothing.
func (d *Driver) look(ctx context.Context, place Place, offset, length int64) (bridge.File, error) {
	expanded, err := place.expanded()
	if err != nil {
		return bridge.File{}, err
	}
	return d.plugin.ReadFile(ctx, expanded, offset, length)
}

func (d *Driver) readRange(ctx context.Context, place Place, offset, length int64) (bridge.File, error) {
	f, err := d.look(ctx, place, offset, length)
	switch {
	case err != nil || f.Type == "file":
		return f, err
	case f.Type == "":
		return f, fmt.Errorf("%s does not exist", f.Path)
	case f.Type == "directory":
		return f, fmt.Errorf("%s is a directory; use file_list", f.Path)
	}
	return f, fmt.Errorf("%s is not a regular file", f.Path)
}

// readWhole refuses a file that is longer than limit, which limitName says where to find.
func (d *Driver) readWhole(ctx context.Context, place Place, limit int64, limitName string) (bridge.File, error) {
	f, err := d.readRange(ctx, place, 0, limit+1)
	if err == nil && int64(len(f.Data)) > limit {
		const tooLong = "%s is %d bytes, over the %d of %s; use a shell command for it"
		err = fmt.Errorf(tooLong, f.Path, f.Size, limit, limitName)
	}
	return f, err
}

// readChecked reads a whole file, which must have the expected hash if there is one.
func (d *Driver) readChecked(ctx context.Context, place Place, expected string) (bridge.File, error) {
	f, err := d.readWhole(ctx, place, d.config.MaxReadBytes, "limits.max_read_bytes")
	if err != nil || expected == "" {
		return f, err
	}
	if actual := sha256Of(f.Data); !strings.EqualFold(actual, expected) {
		return f, fmt.Errorf("%s has changed: its sha256 is %s, which is not expectedSha256. "+
			"Nothing was written; read it again", f.Path, actual)
	}
	return f, nil
}

// Read asks for a page of a file.
type Read struct {
	Place
	Offset   int64 `json:"offset" doc:"In bytes. Default 0."`
	MaxBytes int64 `json:"maxBytes" min:"1" doc:"Default and cap: the setting limits.max_read_bytes."`
	SHA256   bool  `json:"sha256" doc:"Also hash the whole file, for expectedSha256."`
}

// Page is a stretch of a text file.
type Page struct {
	Path       string `json:"path"`
	Text       string `json:"text"`
	Truncated  bool   `json:"truncated"`
	Offset     int64  `json:"offset"`
	Bytes      int    `json:"bytes"`
	NextOffset int64  `json:"nextOffset,omitempty"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256,omitempty"`
}

// ReadFile returns a page that ends on a whole character, so that pages join up exactly.
func (d *Driver) ReadFile(ctx context.Context, r Read) (Page, error) {
	limit := min(cmp.Or(r.MaxBytes, d.config.MaxReadBytes), d.config.MaxReadBytes)
	var f bridge.File
	var err error
	page := Page{Offset: r.Offset}
	if r.SHA256 {
		f, err = d.readChecked(ctx, r.Place, "")
		page.SHA256, f.Data = sha256Of(f.Data), f.Data[min(r.Offset, int64(len(f.Data))):]
	} else {
		f, err = d.readRange(ctx, r.Place, r.Offset, limit+utf8.UTFMax)
	}
	page.Bytes = pageEnd(f.Data, int(limit))
	page.Path, page.Size = f.Path, f.Size
	page.Text, page.Truncated = string(f.Data[:page.Bytes]), page.Bytes < len(f.Data)
	if page.Truncated {
		page.NextOffset = r.Offset + int64(page.Bytes)
	}
	return page, err
}

// pageEnd is the last character boundary within limit, or the end of a first character that is longer.
func pageEnd(data []byte, limit int) int {
	if len(data) <= limit {
		return len(data)
	}
	for end := limit; end > max(0, limit-utf8.UTFMax); end-- {
		if utf8.RuneStart(data[end]) {
			return end
		}
	}
	_, width := utf8.DecodeRune(data)
	return max(limit, width)
}

// Image is a picture whose format was told from its bytes.
type Image struct {
	Path     string `json:"path"`
	MimeType string `json:"mimeType"`
	Bytes    int    `json:"bytes"`
	Size     int64  `json:"size"`
	Data     []byte `json:"-"`
}

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp"}

// ReadImage reads a whole picture.
func (d *Driver) ReadImage(ctx context.Context, place Place) (Image, error) {
	f, err := d.readWhole(ctx, place, maxImageBytes, "an image's cap")
	mimeType := http.DetectContentType(f.Data)
	image := Image{Path: f.Path, MimeType: mimeType, Bytes: len(f.Data), Size: f.Size, Data: f.Data}
	if err == nil && !slices.Contains(imageTypes, image.MimeType) {
		err = fmt.Errorf("%s is not an image in png, jpeg, gif, webp or bmp format; use file_read for text", f.Path)
	}
	return image, err
}

// Write creates or replaces a file.
type Write struct {
	Place
	Content           *string `json:"content" required:"yes"`
	CreateDirectories *bool   `json:"createDirectories" doc:"true (default): make missing parents."`
	ExpectedSHA256    string  `json:"expectedSha256" trim:"yes" doc:"Write only if the file still has this hash."`
}

// Written is a file's new state.
type Written struct {
	bridge.Written
	SHA256 string `json:"sha256"`
}

// WriteFile writes atomically, inside DSH's sandbox.
func (d *Driver) WriteFile(ctx context.Context, w Write) (Written, error) {
	var before bridge.File
	var err error
	switch {
	case w.ExpectedSHA256 != "":
		before, err = d.readChecked(ctx, w.Place, w.ExpectedSHA256)
	case !unlessFalse(w.CreateDirectories):
		var parent bridge.File
		parent, err = d.look(ctx, Place{Path: filepath.Join(w.Path, ".."), Cwd: w.Cwd}, 0, 0)
		if err == nil && parent.Type != "directory" {
			err = fmt.Errorf("the parent directory %s does not exist, and createDirectories is false", parent.Path)
		}
	}
	if err != nil {
		return Written{}, err
	}
	return d.write(ctx, w.Place, *w.Content, before.Version)
}

// write replaces only that version of the file, if it is given one.
func (d *Driver) write(ctx context.Context, place Place, content string, version json.RawMessage) (Written, error) {
	expanded, err := place.expanded()
	if err != nil {
		return Written{}, err
	}
	written, err := d.plugin.WriteFile(ctx, expanded, content, version)
	if bridge.Refused(err, "FS_SANDBOX_DENIED") {
		err = fmt.Errorf("%w. DSH's sandbox allows writes at most inside a registered workspace", err)
	}
	return Written{written, sha256Of([]byte(content))}, err
}

// Edit replaces literal text in a file.
type Edit struct {
	Place
	OldText        *string `json:"oldText" required:"yes" doc:"Must match exactly, and once unless replaceAll."`
	NewText        *string `json:"newText" required:"yes"`
	ReplaceAll     bool    `json:"replaceAll"`
	ExpectedSHA256 string  `json:"expectedSha256" trim:"yes" doc:"Edit only if the file still has this hash."`
}

// Edited is what an Edit did.
type Edited struct {
	Path         string `json:"path"`
	Replacements int    `json:"replacements"`
	BytesBefore  int    `json:"bytesBefore"`
	BytesAfter   int    `json:"bytesAfter"`
	SHA256       string `json:"sha256"`
}

// EditFile leaves every other byte as it is, and writes nothing if the file changes meanwhile.
func (d *Driver) EditFile(ctx context.Context, e Edit) (Edited, error) {
	oldText, newText := *e.OldText, *e.NewText
	if oldText == "" || oldText == newText {
		return Edited{}, errors.New("oldText must not be empty or the same as newText")
	}
	f, err := d.readChecked(ctx, e.Place, e.ExpectedSHA256)
	if err != nil {
		return Edited{}, err
	}
	before := string(f.Data)
	if endsLinesWithCRLF(before) && !strings.Contains(oldText+newText, "\r") {
		oldText, newText = strings.ReplaceAll(oldText, "\n", "\r\n"), strings.ReplaceAll(newText, "\n", "\r\n")
	}
	count := strings.Count(before, oldText)
	switch {
	case !utf8.Valid(f.Data):
		return Edited{}, fmt.Errorf("%s is not UTF-8 text, so an edit would damage it", f.Path)
	case count == 0:
		return Edited{}, fmt.Errorf("oldText was not found in %s; it must match exactly, spaces included", f.Path)
	case count > 1 && !e.ReplaceAll:
		return Edited{}, fmt.Errorf("oldText matches %d times in %s, so nothing was written; "+
			"give more of the text around it, or pass replaceAll", count, f.Path)
	case int64(count)*int64(len(newText)) > maxEditGrowth:
		const tooMuch = "the %d replacements would add over %d MiB to %s; nothing was written"
		return Edited{}, fmt.Errorf(tooMuch, count, maxEditGrowth>>20, f.Path)
	}
	after := strings.ReplaceAll(before, oldText, newText)
	written, err := d.write(ctx, e.Place, after, f.Version)
	return Edited{
		Path: f.Path, Replacements: count, BytesBefore: len(before), BytesAfter: len(after), SHA256: written.SHA256,
	}, err
}

func endsLinesWithCRLF(text string) bool {
	lines := strings.Count(text, "\n")
	return lines > 0 && strings.Count(text, "\r\n") == lines
}
