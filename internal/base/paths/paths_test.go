package paths

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestSpellingsOfOneDirectory(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	dir := filepath.Join(home, "My 项目")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
	spellings := []string{dir + "/", " " + dir + "\r\n", `"` + dir + `"`, dir + "/../My 项目/.", "~/My 项目", uri.String(), strings.Replace(uri.String(), "file://", "FILE://localhost", 1)}
	if link := filepath.Join(home, "link"); runtime.GOOS == "windows" {
		spellings = append(spellings, strings.ToLower(dir), filepath.ToSlash(dir))
	} else if err := os.Symlink(dir, link); err == nil {
		spellings = append(spellings, link)
	}
	for _, spelling := range spellings {
		if got, err := Directory("workspace", spelling); got != dir {
			t.Errorf("%q gives %q, %v", spelling, got, err)
		}
	}
	if !Within(home, dir) || !Within(dir, dir) || Within(dir, dir+"2") || Within(dir, home) {
		t.Error("Within is wrong")
	}
}

func TestPathOfAnotherSystem(t *testing.T) {
	foreign := []string{`C:\work`, "c:/work", `\\server\share`, "file:///C:/work", "file://server/share"}
	if runtime.GOOS == "windows" {
		foreign = []string{"/home/me/work"}
	}
	for _, path := range foreign {
		if _, err := Absolute("workspace", path); err == nil || !strings.Contains(err.Error(), "another operating system") {
			t.Errorf("%q gives %v", path, err)
		}
	}
}
