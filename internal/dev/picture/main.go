// Command picture takes docs/board.png: the board in Chromium, on a real DSH whose model is scripted.
package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"

	"dshmcp/internal/dev/lab"
)

func main() {
	output := flag.String("o", "docs/board.png", "the file to write")
	stay := flag.Bool("stay", false, "take no picture, but print the board's address and serve it until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *output, *stay)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, output string, stay bool) error {
	rig, err := lab.NewRig(ctx, false)
	if err != nil {
		return err
	}
	defer rig.Close()
	rig.Dir = filepath.Join(rig.Dir, "shop")
	if err := os.Mkdir(rig.Dir, 0o700); err != nil {
		return err
	}
	server, err := rig.Serve(ctx)
	if err != nil {
		return err
	}
	defer server.Close()
	planID, err := setScene(ctx, rig, server)
	if err != nil {
		return err
	}
	address, stopBoard, err := serveBoard(rig)
	if err != nil {
		return err
	}
	defer stopBoard()
	if stay {
		fmt.Println(address)
		<-ctx.Done()
		return nil
	}
	shot, err := photograph(ctx, address, planID, filepath.Dir(rig.Dir))
	if err != nil {
		return err
	}
	return save(shot, output)
}

func serveBoard(rig *lab.Rig) (address string, stop func(), err error) {
	board := exec.Command(rig.Binary, "ui")
	board.Env = rig.Environ()
	stdout, err := board.StdoutPipe()
	if err == nil {
		err = board.Start()
	}
	if err != nil {
		return "", nil, err
	}
	address, err = bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(address), func() {
		_ = board.Process.Kill()
		_ = board.Wait()
	}, err
}

// photograph opens the plan, and shows the throw-away folder that holds the workspace as ~/src.
func photograph(ctx context.Context, address, planID, folder string) ([]byte, error) {
	tab, closeBrowser, err := lab.OpenBrowser(ctx)
	if err != nil {
		return nil, err
	}
	defer closeBrowser()
	if err := chromedp.Do(tab, chromedp.EmulateViewport(1360, 960), chromedp.Navigate(address)); err != nil {
		return nil, err
	}
	pose := fmt.Sprintf(`(async () => {
		location.hash = 'plan=%s'
		while (!document.querySelector('.review li') || !document.querySelector('#dsh a') || !document.querySelector('a.row')) {
			await new Promise((resolve) => setTimeout(resolve, 100))
		}
		for (const fact of document.querySelectorAll('dd, .review .text')) fact.textContent = fact.textContent.replace(%q, '~/src')
		document.querySelector('#plan').style.outline = 'none'
		return true
	})()`, planID, folder)
	if _, err := chromedp.Run(tab, chromedp.Evaluate[bool](pose, chromedp.EvalAwaitPromise)); err != nil {
		return nil, err
	}
	return chromedp.Run(tab, chromedp.CaptureScreenshot())
}

// save keeps only the commonest colours, which makes the file much smaller.
func save(shot []byte, path string) error {
	full, err := png.Decode(bytes.NewReader(shot))
	if err != nil {
		return err
	}
	bounds, uses := full.Bounds(), map[color.Color]int{}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			uses[full.At(x, y)]++
		}
	}
	colours := slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return cmp.Compare(uses[b], uses[a]) })
	small := image.NewPaletted(bounds, colours[:min(len(colours), 256)])
	draw.Draw(small, bounds, full, image.Point{}, draw.Src)
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, small); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o644)
}
