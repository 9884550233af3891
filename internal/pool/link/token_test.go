package link

import (
	"strings"
	"testing"
)

var sample = Token{Door{Address: "[fd00::5]:4870", Pin: Hash("a key")}, "SECRET234567"}

func TestATokenAsPeopleCarryIt(t *testing.T) {
	text := sample.Encode()
	for _, carried := range []string{
		text, text + "\r\n", "\ufeff" + text, `"` + text + `"`, strings.ToUpper(text), text[:60] + "\n  " + text[60:],
	} {
		if token, err := ParseToken(carried); token != sample || err != nil {
			t.Errorf("%q gives %v, %v", carried, token, err)
		}
	}
}

func TestNoSlipGivesAnotherToken(t *testing.T) {
	text := sample.Encode()
	for i := range text {
		for _, slipped := range []string{text[:i], text[:i] + text[i+1:], text[:i] + "7" + text[i+1:]} {
			if _, err := ParseToken(slipped); err == nil && slipped != text {
				t.Errorf("%q was taken", slipped)
			}
		}
	}
}
