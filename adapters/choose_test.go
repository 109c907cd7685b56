package adapters_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestOnlyASuccessHidesAnUnknownStatus(t *testing.T) {
	unknown := paytype.Transaction{Status: paytype.StatusPending, UnknownStatus: true}
	failed, paid := paytype.Transaction{Status: paytype.StatusFailed}, paytype.Transaction{Status: paytype.StatusSucceeded}

	got, err := adapters.Choose([]paytype.Transaction{unknown, failed})
	require.NoError(t, err)
	require.Equal(t, unknown, got)
	got, err = adapters.Choose([]paytype.Transaction{unknown, paid, failed})
	require.NoError(t, err)
	require.Equal(t, paid, got)
}
