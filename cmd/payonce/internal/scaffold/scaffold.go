// Package scaffold writes a new adapter's module, as a renamed copy of
// examples/custom-adapter.
package scaffold

import (
	"errors"
	"fmt"
	"go/format"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/payonce/payonce/examples"
)

const (
	payonceModule = "github.com/payonce/payonce"
	goVersion     = "1.26.0"

	exampleFolder = "custom-adapter"
	exampleModule = payonceModule + "/examples/" + exampleFolder
	exampleName   = "demopay"
)

var (
	nameShape   = regexp.MustCompile(`^[a-z][a-z0-9]{1,29}$`)
	moduleShape = regexp.MustCompile(`^[a-z0-9]+(-+[a-z0-9]+)*(\.[a-z0-9]+(-+[a-z0-9]+)*)+(/\w([\w.~-]*\w)?)*$`)

	// refusedByGo finds a vendor folder, a Windows device or short name, and a bad major version.
	refusedByGo = regexp.MustCompile(`(^|/)(vendor(/|$)|((?i:con|prn|aux|nul|com[1-9]|lpt[1-9])|[^/.]*~\d+)([./]|$))|/v(0\d*|1|\d*\.[\d.]*)$|^gopkg\.in/`)

	// reserved are the names that mean something to Go as a package or a folder.
	reserved = []string{"main", "init", "internal", "vendor", "testdata", "documentation"}

	word          = regexp.MustCompile(`\w+`)
	commentOrText = regexp.MustCompile(`"[^"\n]*"|//.*`)
)

// File is one file of a module. Its Path has forward slashes.
type File struct {
	Path    string
	Content []byte
}

// Render returns the files of the module, or why the name or the module's path cannot be used.
func Render(name, module string) ([]File, error) {
	switch {
	case !nameShape.MatchString(name):
		return nil, errors.New("the name becomes a Go package, so it must be 2 to 30 lower-case letters and digits, and start with a letter, as fedapay does")
	case token.IsKeyword(name), types.Universe.Lookup(name) != nil, slices.Contains(reserved, name), refusedByGo.MatchString(name):
		return nil, fmt.Errorf("the name %s means something to Go: choose another", name)
	case !moduleShape.MatchString(module), refusedByGo.MatchString(module):
		return nil, errors.New("--module must be a Go module's path, such as example.com/shop/" + name)
	case strings.HasPrefix(module+"/", payonceModule+"/"):
		return nil, errors.New("--module must be a path of your own, outside payonce's")
	}
	rename := strings.NewReplacer(
		exampleModule+"/"+exampleName, module+"/"+name, exampleModule, module,
		exampleName, name, "DemoPay", strings.ToUpper(name[:1])+name[1:], "DEMOPAY", strings.ToUpper(name),
	)
	files := []File{{"go.mod", goMod(module)}}
	err := fs.WalkDir(examples.CustomAdapter, exampleFolder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source, err := examples.CustomAdapter.ReadFile(file)
		if err != nil {
			return err
		}
		content := []byte(rename.Replace(string(source)))
		if path.Ext(file) == ".go" {
			if clashes(name, file, string(source)) {
				return fmt.Errorf("the name %s is used for something else in the adapter's code: choose another", name)
			}
			content, err = format.Source(content)
		}
		files = append(files, File{rename.Replace(strings.TrimPrefix(file, exampleFolder+"/")), content})
		return err
	})
	return files, err
}

// clashes reports whether a package that imports the adapter or its simulator already uses
// their new names. A name declared in one file clashes with an import in another.
func clashes(name, file, source string) bool {
	if inAdapter := path.Dir(file) == exampleFolder && !strings.HasSuffix(file, "_test.go"); inAdapter || name == exampleName {
		return false
	}
	words := word.FindAllString(commentOrText.ReplaceAllString(source, ""), -1)
	return slices.Contains(words, name) || slices.Contains(words, name+"test")
}

// goMod requires the release that this command was built from. A build from a checkout
// has none that can be fetched, and leaves the choice to "go mod tidy".
func goMod(module string) []byte {
	content := fmt.Appendf(nil, "module %s\n\ngo %s\n", module, goVersion)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == payonceModule && m.Sum != "" && m.Replace == nil {
				return fmt.Appendf(content, "\nrequire %s %s\n", m.Path, m.Version)
			}
		}
	}
	return content
}

// Write puts the files in a new folder, whole or not at all. It returns [fs.ErrExist] if
// anything has that name.
func Write(folder string, files []File) error {
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		name := filepath.Join(folder, filepath.FromSlash(file.Path))
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if err == nil {
			err = os.WriteFile(name, file.Content, 0o644)
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(folder))
		}
	}
	return nil
}
