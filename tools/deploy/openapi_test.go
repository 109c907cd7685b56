//go:build long && linux

package deploy_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const validator = "github.com/getkin/kin-openapi/cmd/validate@v0.153.0"

func TestAnOutsideParserAcceptsBothOpenAPIFiles(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), t.TempDir()
	s.service(listen(t))()
	s.awaitHealth()
	for name, version := range map[string]string{"openapi.json": "3.1.0", "openapi-3.0.json": "3.0.3"} {
		description, err := s.call(http.MethodGet, "/"+name, "")
		require.NoError(t, err)
		assert.Contains(t, description, `"openapi":"`+version+`"`)
		assert.Contains(t, description, `"payment.succeeded"`)
		run(t, exec.Command("go", "run", validator, "--", write(t, filepath.Join(dir, name), description)))
	}
}
