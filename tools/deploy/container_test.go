//go:build long && linux

package deploy_test

import (
	"bytes"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
)

// inImage runs a command of the Dockerfile with the image as its root, and with no privilege.
func (s *site) inImage(address string, lines ...string) *exec.Cmd {
	var args []string
	for _, line := range lines {
		var words []string
		line = strings.NewReplacer("0.0.0.0:8080", address, "127.0.0.1:8080", address).Replace(setting("Dockerfile", line))
		require.NoError(s.t, json.Unmarshal([]byte(line), &words))
		args = append(args, words...)
	}
	require.Contains(s.t, args, address)
	const user = 65532
	cmd := s.as("payonce", args[0], args[1:]...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: image}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: user, Gid: user}
	} else {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Geteuid(), Size: 1}}
	}
	return cmd
}

func TestTheImagesFilesAreAllThatTheServerNeeds(t *testing.T) {
	t.Parallel()
	s, address := newSite(t), freeAddress(t)
	s.url = "http://" + address
	require.NoError(t, os.Chmod(image, 0o755))
	s.configure(filepath.Join(image, "etc/payonce"), "/etc/payonce")
	stop := start(t, s.inImage(address, "ENTRYPOINT (.*)", "CMD (.*)"))
	healthcheck := func() *exec.Cmd { return s.inImage(address, "HEALTHCHECK .* CMD (.*)") }
	s.awaitHealth()
	run(t, healthcheck())
	require.NoError(t, s.sell("ORD-1"))
	s.awaitSold("ORD-1")
	assert.Contains(t, s.upload("Date,Id,Amount\n2026-03-01 10:00:00,T-IN-THE-FILE,5000\n"), "T-IN-THE-FILE")

	require.NoError(t, s.redis.Kill())
	require.NoError(t, s.postgres.Stop(scratch.Fast))
	assert.EqualError(t, healthcheck().Run(), "exit status 1")

	log := stop()
	assert.Contains(t, log, `"msg":"listening","addr":"`+address+`"`)
	for line := range strings.Lines(log) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}

// upload signs in to the console, and returns its preview of a statement.
func (s *site) upload(statement string) string {
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	browser := &http.Client{Jar: jar, Timeout: patience}
	page, err := browser.PostForm(s.url+"/console/sign-in", url.Values{"user": {"support"}, "password": {password}})
	require.NoError(s.t, err)
	require.NoError(s.t, page.Body.Close())

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range map[string]string{
		"account": "wave", "zone": "Africa/Dakar", "from": "2026-03-01", "until": "2026-03-01", "currency": "XOF", "columns": "id=Id,transaction=Id,time=Date,gross=Amount",
	} {
		require.NoError(s.t, form.WriteField(name, value))
	}
	file, err := form.CreateFormFile("statement", "march.csv")
	require.NoError(s.t, err)
	_, err = io.WriteString(file, statement)
	require.NoError(s.t, err)
	require.NoError(s.t, form.Close())
	page, err = browser.Post(s.url+"/console/reconcile", form.FormDataContentType(), &body)
	require.NoError(s.t, err)
	defer page.Body.Close()
	preview, err := io.ReadAll(page.Body)
	require.NoError(s.t, err)
	return string(preview)
}

// Compose reads the file without an engine.
func TestComposeAcceptsTheFileButNotWithoutAPassword(t *testing.T) {
	t.Parallel()
	compose := func(password string) *exec.Cmd {
		cmd := exec.Command("docker-compose", "--file", "../../deploy/compose.yaml", "config")
		cmd.Env = append(os.Environ(), "POSTGRES_PASSWORD="+password)
		return cmd
	}
	assert.Equal(t, 3, strings.Count(run(t, compose("hush")), "PASSWORD: hush"))
	output, err := compose("").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "set it in deploy/.env")
}
