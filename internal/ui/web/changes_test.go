package web

import (
	"reflect"
	"testing"

	"dshmcp/internal/checkout/gitwork"
)

func TestAPatchIsSplitIntoItsFiles(t *testing.T) {
	const patch = `diff --git a/my b/notes.patch b/my b/notes.patch
index 1..2 100644
--- a/my b/notes.patch
+++ b/my b/notes.patch
@@ -1,2 +1,2 @@
--- a/old
+diff --git a/fake b/fake
 Binary files differ
diff --git "a/tab\t图.png" "b/tab\t图.png"
new file mode 100644
index 0..3
Binary files /dev/null and "b/tab\t图.png" differ
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
`
	want := []changedFile{
		{
			FileChange: gitwork.FileChange{Path: "my b/notes.patch", Added: 1, Removed: 1},
			Hunks:      "@@ -1,2 +1,2 @@\n--- a/old\n+diff --git a/fake b/fake\n Binary files differ",
		},
		{FileChange: gitwork.FileChange{Path: "tab\t图.png", Binary: true}, Note: "new"},
		{FileChange: gitwork.FileChange{Path: "run.sh"}, Note: "mode changed"},
	}
	if got := filesOf(patch); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := filesOf(""); got == nil || len(got) > 0 {
		t.Errorf("an empty patch gave %#v", got)
	}
}
