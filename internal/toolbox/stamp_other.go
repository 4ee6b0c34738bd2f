//go:build !linux

package toolbox

import "io/fs"

func changeStamp(fs.FileInfo) int64 { return 0 }
