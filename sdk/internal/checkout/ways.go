package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// LinkAccounts returns those of a link's accounts that this process can call. If it returns
// an error too, that is about one that could not be loaded.
func (c Counter) LinkAccounts(ctx context.Context, link rules.Link) (loaded []accounts.Account, err error) {
	records, err := accountsOf(ctx, c.Pool, link)
	for _, record := range records {
		account, loadErr := c.Accounts.Keyed(ctx, record.Key)
		if loadErr == nil {
			loaded = append(loaded, account)
		} else if !errors.Is(loadErr, paytype.ErrUnknownAccount) {
			err = loadErr
		}
	}
	return loaded, err
}

// PayerFields returns the fields of a payer that an account needs for a request, or why
// it cannot take the request. It learns them from the adapter's own refusals, and makes no call.
func PayerFields(account accounts.Account, request paytype.CreationRequest) ([]string, error) {
	creator, ok := account.Provider.(paytype.Creator)
	if !ok {
		return nil, fmt.Errorf("%w: it cannot create payments", paytype.ErrUnsupported)
	}
	request.Reference, request.Payer = rules.AttemptReference(request.Reference, "AAAAAAAAAA"), paytype.Buyer{}
	var needed []string
	for {
		err := guard.Recover(func() error { return creator.CheckCreation(request) })
		refused, ok := errors.AsType[*paytype.FieldError](err)
		if !ok {
			return needed, err
		}
		// The sample is not good enough, and the buyer's own may be.
		if slices.Contains(needed, refused.Field) {
			return needed, nil
		}
		switch refused.Field {
		case "Payer.FirstName":
			request.Payer.FirstName = "Sample"
		case "Payer.LastName":
			request.Payer.LastName = "Sample"
		case "Payer.Email":
			request.Payer.Email = "sample@example.com"
		case "Payer.Phone":
			request.Payer.Phone = "+2250700000000"
		default:
			return nil, err
		}
		needed = append(needed, refused.Field)
	}
}
