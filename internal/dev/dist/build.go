package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// platform is a target as Node.js and Python name it.
type platform struct {
	node string
	// wheelTags are several on Linux, where a static binary runs with any C library.
	wheelTags []string
}

// Go needs macOS 12.
var platforms = map[string]platform{
	"linux/amd64":   {"linux-x64", []string{"manylinux_2_17_x86_64", "musllinux_1_2_x86_64"}},
	"linux/arm64":   {"linux-arm64", []string{"manylinux_2_17_aarch64", "musllinux_1_2_aarch64"}},
	"darwin/amd64":  {"darwin-x64", []string{"macosx_12_0_x86_64"}},
	"darwin/arm64":  {"darwin-arm64", []string{"macosx_12_0_arm64"}},
	"windows/amd64": {"win32-x64", []string{"win_amd64"}},
	"windows/arm64": {"win32-arm64", []string{"win_arm64"}},
}

// build is dshmcp for one target, with the licences of the modules in it.
type build struct {
	platform
	system, arch     string
	program, notices file
}

func compile(version, target string) (build, error) {
	b := build{platform: platforms[target], program: file{path: "dshmcp", executable: true}}
	if b.system, b.arch, _ = strings.Cut(target, "/"); b.system == "windows" {
		b.program.path += ".exe"
	}
	stage, err := os.MkdirTemp("", "dshmcp-dist-")
	if err != nil {
		return b, err
	}
	defer os.RemoveAll(stage)
	output := filepath.Join(stage, b.program.path)
	if _, err := b.goTool("build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", output); err != nil {
		return b, err
	}
	if b.program.data, err = os.ReadFile(output); err != nil {
		return b, err
	}
	modules, err := b.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}")
	b.notices = file{path: "THIRD-PARTY.txt", data: noticesOf(string(modules))}
	return b, err
}

func (b build) goTool(args ...string) ([]byte, error) {
	cmd := exec.Command("go", append(args, "./cmd/dshmcp")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+b.system, "GOARCH="+b.arch), os.Stderr
	return cmd.Output()
}

// noticesOf gathers the licences of modules, which are given as lines of path and folder.
func noticesOf(modules string) []byte {
	var notices bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(modules))) {
		path, dir, found := strings.Cut(strings.TrimSpace(line), " ")
		if !found {
			continue
		}
		licences, _ := fs.Glob(os.DirFS(dir), "LICEN[CS]E*")
		for _, name := range append(licences, "NOTICE") {
			if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				fmt.Fprintf(&notices, "== %s: %s ==\n\n%s\n", path, name, text)
			}
		}
	}
	return notices.Bytes()
}

// readManual reads both READMEs, our licence and the docs.
func readManual() (manual []file, err error) {
	docs, _ := filepath.Glob("docs/*.*")
	forDevelopers, _ := filepath.Glob("docs/dev/*.*") // the other pages link to them
	for _, path := range slices.Concat([]string{"README.md", "README.zh-CN.md", "LICENSE"}, docs, forDevelopers) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		manual = append(manual, file{path: filepath.ToSlash(path), data: data})
	}
	return manual, nil
}
