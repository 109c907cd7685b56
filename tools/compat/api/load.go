package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Module is one version of a module, as its users see it.
type Module struct {
	path string

	// packages are those that another module can import, by path.
	packages map[string]*types.Package
}

// Load compiles the module in dir and reads its types.
func Load(ctx context.Context, dir string) (Module, error) {
	list := exec.CommandContext(ctx, "go", "list", "-export", "-deps", "-json=ImportPath,Name,Export,DepOnly,Module", "./...")
	var stderr bytes.Buffer
	list.Dir, list.Stderr = dir, &stderr
	output, err := list.Output()
	if err != nil {
		return Module{}, fmt.Errorf("compile %s: %w\n%s", dir, err, &stderr)
	}

	module := Module{packages: map[string]*types.Package{}}
	exports := map[string]string{}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p struct {
			ImportPath, Name, Export string
			DepOnly                  bool
			Module                   struct{ Path string }
		}
		if err := decoder.Decode(&p); err != nil {
			return Module{}, err
		}
		exports[p.ImportPath] = p.Export
		if p.DepOnly || p.Export == "" || p.Name == "main" || slices.Contains(strings.Split(p.ImportPath, "/"), "internal") {
			continue
		}
		module.path = p.Module.Path
		if module.packages[p.ImportPath], err = compiled.Import(p.ImportPath); err != nil {
			return Module{}, err
		}
	}
	if len(module.packages) == 0 {
		return Module{}, fmt.Errorf("%s has no package to import", dir)
	}
	return module, nil
}

func (m Module) declares(t *types.Named) bool {
	pkg := t.Obj().Pkg()
	return pkg != nil && strings.HasPrefix(pkg.Path()+"/", m.path+"/")
}
