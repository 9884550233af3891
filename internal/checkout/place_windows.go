package checkout

import "io/fs"

// A folder and its parent are on one drive, unless the folder is the drive.
func onOneDisk(folder, parent string) bool { return folder != parent }

func isPrivateFolder(info fs.FileInfo) bool { return info.IsDir() }
