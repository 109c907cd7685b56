package e2e_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func TestGORMWritesThroughTheHandlersTransaction(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(_ context.Context, tx *sdk.Tx, p sdk.Payment) error {
		db, err := gorm.Open(postgres.New(postgres.Config{Conn: tx.SQL()}), &gorm.Config{SkipDefaultTransaction: true})
		if err != nil {
			return err
		}
		err = db.Exec(`INSERT INTO credits VALUES (?, ?)`, p.Reference, p.Amount.Minor).Error
		if err == nil && p.Reference == "undone" {
			return errors.New("undo")
		}
		return err
	})
	s.Pay("kept", sdk.XOF(5000))
	s.Pay("undone", sdk.XOF(5000))

	require.Equal(t, []int64{5000}, s.credits("kept"))
	require.Empty(t, s.credits("undone"))
}

func TestADeclarationCommitsWithGORMsTransaction(t *testing.T) {
	t.Parallel()
	s := newShop(t, credit)
	db, err := gorm.Open(postgres.New(postgres.Config{Conn: s.DB}))
	require.NoError(t, err)
	declare := func(francs int64, then error) error {
		return db.Transaction(func(tx *gorm.DB) error {
			d := sdk.Declaration{Account: sdktest.Account, TransactionID: "T1", Reference: `? $1 \'`, Amount: sdk.XOF(francs)}
			return errors.Join(s.Client.ExpectTx(t.Context(), tx.Statement.ConnPool, d), then)
		})
	}

	undo := errors.New("undo")
	require.EqualError(t, declare(1000, undo), "undo")
	require.NoError(t, declare(5000, nil), "the first declaration was rolled back")
	require.ErrorIs(t, declare(1000, nil), sdk.ErrDeclarationConflict, "the second was committed")
}
