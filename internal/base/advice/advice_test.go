package advice

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestARemedyIsLeftOutWhereverItStands(t *testing.T) {
	first := fmt.Errorf("task a: %w, so nothing was done", Add(fs.ErrExist, " (use force)"))
	both := errors.Join(first, Add(errors.New("it is locked"), "; call unlock"))
	if got := both.Error(); got != "task a: file already exists (use force), so nothing was done\nit is locked; call unlock" {
		t.Errorf("a model is told %q", got)
	}
	if got := Without(both); got != "task a: file already exists, so nothing was done\nit is locked" {
		t.Errorf("a person is told %q", got)
	}
	if !errors.Is(both, fs.ErrExist) || Add(nil, "; retry") != nil {
		t.Error("a remedy changed what an error is")
	}
}
