// Package examples holds the source that "payonce new-adapter" copies. It is no API.
package examples

import "embed"

// CustomAdapter has the folder custom-adapter.
//
//go:embed custom-adapter
var CustomAdapter embed.FS
