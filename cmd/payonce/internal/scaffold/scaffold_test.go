package scaffold

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNothingOfTheExampleIsLeft(t *testing.T) {
	files, err := Render("fedapay", "example.com/shop/feda-go")
	require.NoError(t, err)
	contents := map[string]string{}
	for _, file := range files {
		contents[file.Path] = string(file.Content)
		require.NotRegexp(t, `(?i)demopay|custom-adapter`, file.Path+string(file.Content))
	}
	require.Contains(t, contents["cmd/payonce/main.go"], `"example.com/shop/feda-go/fedapaytest"`)
	require.Contains(t, contents, "fedapaytest/simulator.go")

	own, err := os.ReadFile("../../../../go.mod")
	require.NoError(t, err)
	require.Contains(t, string(own), "\ngo "+goVersion+"\n")
}

func TestBadNamesAreRefused(t *testing.T) {
	for _, name := range []string{"", "x", "FedaPay", "feda-pay", "../up", "2pay", "féda", "func", "string", "main", "internal", "simulator", "adapter", "api", "states", "con", strings.Repeat("a", 31)} {
		_, err := Render(name, "example.com/x")
		require.ErrorContains(t, err, "the name", name)
	}
	for _, module := range []string{"", "https://example.com/x", "example.com/x y", "example.com/../x", "example.com/x/", `x"`, "x\ngo 1", "go", "fmt", "std", "net/http", "example.com/con", "example.com/Aux.x/y", "example.com/vendor/y", "example.com/x/v1", "example.com/x~1", payonceModule, payonceModule + "/x"} {
		_, err := Render("fedapay", module)
		require.ErrorContains(t, err, "--module", module)
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "fedapay")
	require.NoError(t, Write(folder, []File{{"a/b.go", []byte("mine")}}))
	require.ErrorIs(t, Write(folder, []File{{"a/b.go", []byte("new")}}), fs.ErrExist)
	kept, err := os.ReadFile(filepath.Join(folder, "a", "b.go"))
	require.NoError(t, err)
	require.Equal(t, "mine", string(kept))
}
