package web

import (
	"net/http"
	"strings"
	"testing"
)

func holding(key string) *http.Request { return &http.Request{Header: http.Header{keyHeader: {key}}} }

func TestACodeBuysOneKeyAndEndsTheOneBefore(t *testing.T) {
	proof := personProof{code: "TOKEN"}
	if proof.vouchesFor(holding("")) || proof.vouchesFor(holding("TOKEN")) {
		t.Fatal("a request was vouched for before there was a key")
	}
	first, ok := proof.trade("TOKEN")
	if !ok || !proof.vouchesFor(holding(first)) {
		t.Fatal("the token bought no key")
	}
	for _, spent := range []string{"TOKEN", "", first} {
		if _, ok := proof.trade(spent); ok {
			t.Errorf("%q bought a second key", spent)
		}
	}

	code := proof.typableCode()
	if again := proof.typableCode(); again != code || !proof.vouchesFor(holding(first)) {
		t.Fatalf("asking for a code again gave %s after %s, or ended the key", again, code)
	}
	second, ok := proof.trade(code)
	if !ok || !proof.vouchesFor(holding(second)) || proof.vouchesFor(holding(first)) {
		t.Error("the code did not replace the key")
	}
	if proof.typableCode() == code {
		t.Error("a spent code was shown again")
	}
}

func TestACodeIsTakenAsPeopleTypeIt(t *testing.T) {
	const code = "OIABC234DE"
	for _, typed := range []string{"OIABC-234DE", strings.ToLower(code), " oiabc 234de\r\n", "01ABC-234DE"} {
		if _, ok := (&personProof{code: code}).trade(typed); !ok {
			t.Errorf("%q was refused", typed)
		}
	}
}
