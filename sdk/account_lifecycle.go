package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// findAccountTimeout is how long FindAccount waits for a worker.
const findAccountTimeout = 10 * time.Second

// ReloadAccount drops an account, given by name or key, from the cache that
// [Config.AccountCacheLifetime] turns on: here at once, and in every other process
// within a second. Call it after committing a change to the account, or its removal.
func (c *Client) ReloadAccount(ctx context.Context, account string) error {
	if err := checkAccountName(account); err != nil {
		return err
	}
	if err := c.env.Accounts.Reload(ctx, account); err != nil {
		return fmt.Errorf("reload account %q: %w", account, err)
	}
	return nil
}

// RetireAccount says that an account which the app no longer supplies is gone for
// good. Workers stop waiting for its keys, and treat it as a provider that cannot
// be asked: a payment that may have been made becomes a case. Its claims, payments
// and cases stay, and it no longer counts against the installation's health.
//
// Remove the account from the config or the [AccountSource] first. Supplying it
// again, under the same Key, brings it back.
func (c *Client) RetireAccount(ctx context.Context, account string, d Decision) error {
	if err := errors.Join(valid.Struct(d), checkAccountName(account)); err != nil {
		return err
	}
	known, err := c.inScope(ctx, d.Scope, account)
	if err != nil {
		return err
	}
	if len(known) > 1 {
		return valid.Error("the account", "is the name or key of several; give its key")
	}
	key := known[0].Key
	if err := c.ReloadAccount(ctx, key); err != nil {
		return err
	}
	if _, err := c.env.Accounts.Keyed(ctx, key); err == nil {
		return valid.Error("the account", "is still supplied: remove it from the config or the AccountSource first")
	} else if !errors.Is(err, ErrUnknownAccount) {
		return err
	}
	entry := c.env.DecisionEntry(rules.Subject{AccountKey: key, Account: known[0].Name}, VerdictRetired, d.signed())
	if err := c.general.InTx(ctx, func(tx *pg.Tx) error { return errors.Join(accounts.Retire(ctx, tx, key), audit.Log(ctx, tx, entry)) }); err != nil {
		return fmt.Errorf("retire account %q: %w", account, err)
	}
	return nil
}

// FindAccount returns the account that has a name or key. One that no process has
// used yet is looked up by name in this client's [AccountSource] or, without one,
// by a live worker in its own.
func (c *Client) FindAccount(ctx context.Context, scope Scope, account string) (AccountInfo, error) {
	if err := checkAccountName(account); err != nil {
		return AccountInfo{}, err
	}
	known, err := c.inScope(ctx, scope, account)
	if errors.Is(err, ErrUnknownAccount) && valid.Matches("route", "", account) == nil {
		if err := c.discoverAccount(ctx, account); err != nil {
			return AccountInfo{}, err
		}
		known, err = c.inScope(ctx, scope, account)
	}
	if err != nil {
		return AccountInfo{}, err
	}
	// The key of one account may be a name that another has had.
	i := slices.IndexFunc(known, func(a accounts.Record) bool { return a.Key == account })
	return newAccountInfo(known[max(i, 0)]), nil
}

// discoverAccount has the account registered, if it exists.
func (c *Client) discoverAccount(ctx context.Context, name string) error {
	if c.env.Accounts.Dynamic() {
		if _, err := c.env.Accounts.Named(ctx, name); !errors.Is(err, ErrUnknownAccount) {
			return err
		}
		return nil
	}
	workers, err := jobs.LiveWorkers(ctx, c.general, jobs.DefaultLease)
	if err != nil || !slices.ContainsFunc(workers, func(w jobs.Worker) bool { return slices.Contains(w.Lanes, jobs.LaneEvents) }) {
		return err
	}
	if err := jobs.Add(ctx, c.general, jobs.Job{Subject: rules.Subject{Account: name}, Kind: jobs.KindFindAccount, DueAt: c.config.Now()}); err != nil {
		return err
	}
	for deadline, open := time.Now().Add(findAccountTimeout), true; open; {
		if !loop.Sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w %q: no process has used it, and no worker looked it up within %s", ErrUnknownAccount, name, findAccountTimeout)
		}
		if open, err = jobs.FindingAccount(ctx, c.general, name); err != nil {
			return err
		}
	}
	failures, err := accounts.RecentFailures(ctx, c.general)
	if i := slices.IndexFunc(failures, func(f accounts.Failure) bool { return f.Account == name }); i >= 0 {
		return fmt.Errorf("the workers cannot load the account: %s", failures[i].Error)
	}
	return err
}

// findAccount is the worker's side of discoverAccount. A look-up registers the
// account or records why it failed, so the job itself cannot fail.
func (c *Client) findAccount(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	lookUp, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	_, _ = c.env.Accounts.Named(lookUp, tx.Job.Account)
	_, err := tx.Take(ctx)
	return jobs.Step{}, err
}

func checkAccountName(account string) error {
	if account == "" {
		return valid.Error("the account", "is required")
	}
	if err := text.CheckKey(account); err != nil {
		return valid.Error("the account", err.Error())
	}
	return nil
}
