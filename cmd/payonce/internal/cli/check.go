package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/sdk"
)

type checkJSON struct {
	Account       string `json:"account"`
	TransactionID string `json:"transaction_id"`
	Reference     string `json:"reference"`
	Requested     bool   `json:"requested"`

	// Reply is null if no call was made in time.
	Reply *eventJSON `json:"reply"`
	answer
}

type checkOptions struct {
	who         decisionFlags
	byReference bool
	wait        time.Duration
}

func (s *session) checkCommand() *cobra.Command {
	var options checkOptions
	command := &cobra.Command{
		Use:   "check <account> <id>",
		Short: "Have a worker ask the provider about a payment",
		Long: `Have a worker ask the provider about a payment now, and wait for the answer. A
success is claimed like a webhook, so it is credited once. A settled payment is
asked about too: if the provider contradicts it, a case opens.

<id> is a transaction id, a case id, or an order reference, which asks about each
of the order's attempts on the account. One that payonce has never seen is taken
for a transaction id, unless --reference is given.`,
		Example: `  payonce check wave cos-18qq25rgr100a
  payonce check sonatel ORD-1042 --reference --why "ticket 5521"`,
		Args: cobra.ExactArgs(2),
		ValidArgsFunction: func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return s.completeAccounts(command, args, typed)
		},
		RunE: s.connected(func(ctx context.Context, client *sdk.Client, args []string) error {
			return s.check(ctx, client, args[0], args[1], options)
		}),
	}
	options.who.add(command, noReason)
	command.Flags().BoolVar(&options.byReference, "reference", false, "ask by order reference, where the provider can")
	command.Flags().DurationVar(&options.wait, "wait", 15*time.Second, "how long to wait for the answer")
	s.addJSONFlag(command)
	return command
}

func (s *session) check(ctx context.Context, client *sdk.Client, account, id string, options checkOptions) error {
	decision, err := options.who.decision()
	if err != nil {
		return err
	}
	if account == "" {
		return fail(exitUsage, "the account is empty")
	}
	if _, err := client.FindAccount(ctx, sdk.Scope{}, account); err != nil {
		return err
	}
	refs := []sdk.Ref{{Reference: id}}
	if !options.byReference {
		if refs, err = resolveRefs(ctx, client, account, id); err != nil {
			return err
		}
	}
	var asked []*checkWatch
	for _, ref := range refs {
		watch := &checkWatch{client: client, account: account, ref: ref}
		if err := watch.read(ctx); err != nil {
			return err
		}
		if err := client.RequestCheck(ctx, account, ref, decision); err != nil {
			return err
		}
		asked = append(asked, watch)
	}

	result := checkJSON{Account: account, TransactionID: refs[0].TransactionID, Reference: refs[0].Reference, Requested: true}
	if len(refs) > 1 {
		result.TransactionID, result.Reference = "", id
	}
	var unanswered error
	for _, watch := range asked {
		if unanswered == nil {
			unanswered = s.awaitReply(ctx, watch, options.wait)
		}
		if watch.reply != nil {
			result.Reply = new(newEventJSON(*watch.reply))
		}
	}
	if unanswered != nil && exitCode(unanswered) != exitNoAnswer {
		return unanswered
	}
	timeline, name, err := findTimeline(ctx, client, scope{account: account}, cmp.Or(result.TransactionID, result.Reference))
	if err != nil {
		return err
	}
	result.answer = s.answerFor(timeline, name)

	switch {
	case s.json:
		printJSON(s.stdout, result)
	case unanswered != nil:
	default:
		for _, watch := range asked {
			if watch.reply != nil {
				s.stdout.line("The provider's answer: %s", cmp.Or(watch.reply.Detail, string(watch.reply.Verdict)))
			}
		}
		if result.Reply == nil {
			s.stdout.line("The workers recorded no answer from the provider.")
		}
		s.printAnswer(result.answer)
	}
	return unanswered
}

func (s *session) awaitReply(ctx context.Context, watch *checkWatch, wait time.Duration) error {
	health, err := watch.client.Health(ctx)
	if err != nil {
		return err
	}
	if !isServed(health, queueChecks) {
		return fail(exitNoAnswer, "no worker is alive to ask the provider; the request is queued, and runs when one starts")
	}
	s.stderr.line("Asked the workers; waiting up to %s.", wait)
	if err := poll(ctx, wait, func() (bool, error) {
		err := watch.read(ctx)
		_, crediting := paymentIn(watch.timeline, sdk.StateReceived)
		return (watch.reply != nil || !watch.queued) && !crediting, err
	}); err != nil {
		return err
	}

	switch reply := watch.reply; {
	case reply == nil && watch.queued:
		return fail(exitNoAnswer, "no new answer within %s (the last was: %s); the workers go on asking, and payonce doctor may say why", wait, cmp.Or(watch.lastAnswer, "none"))
	case reply != nil && slices.Contains([]sdk.Verdict{sdk.VerdictUnavailable, sdk.VerdictRateLimited, sdk.VerdictCredentialsRefused}, reply.Verdict):
		return fail(exitNoAnswer, "the provider gave no answer (%s); the workers go on asking", reply.Detail)
	default:
		return nil
	}
}
