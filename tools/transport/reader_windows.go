package transport

import "os"

// readToTheEnd cannot be known here, so a client's last reply is told again on its next connection.
func readToTheEnd(*os.File) bool { return false }
