package receive

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLargeBodiesShareABudgetThatKeepsNoOrdinaryOneOut(t *testing.T) {
	var budget bodyBudget
	var releases []func()
	read := func(size int, announced int64) error {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(strings.Repeat("x", size)))
		r.ContentLength = announced
		_, release, err := budget.read(httptest.NewRecorder(), r, time.Time{})
		releases = append(releases, release)
		return err
	}
	var tooLarge *http.MaxBytesError
	require.ErrorAs(t, read(0, maxBodySize+1), &tooLarge)
	require.NoError(t, read(0, maxBodySize))
	require.Zero(t, budget.used.Load(), "a body is charged for as it arrives")

	require.ErrorAs(t, read(maxBodySize+1, -1), &tooLarge)
	for range maxBodyMemory/maxBodySize - 1 {
		require.NoError(t, read(maxBodySize, -1))
	}
	require.ErrorIs(t, read(ordinaryBodySize+1, -1), errBodyMemory)
	require.NoError(t, read(ordinaryBodySize, -1))

	for _, release := range releases {
		release()
	}
	require.Zero(t, budget.used.Load())
}
