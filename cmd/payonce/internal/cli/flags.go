package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/payonce/payonce/sdk"
)

var commonZones = []string{
	"UTC", "Local", "Africa/Abidjan", "Africa/Bamako", "Africa/Bissau", "Africa/Conakry", "Africa/Dakar", "Africa/Douala",
	"Africa/Lome", "Africa/Niamey", "Africa/Ouagadougou", "Africa/Porto-Novo", "Europe/Paris",
}

func (s *session) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&s.json, "json", false, "print JSON")
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, complete))
}

// scope narrows a command to an account or a merchant.
type scope struct{ account, merchant string }

func (s *session) addScopeFlags(command *cobra.Command, scope *scope) {
	command.Flags().StringVar(&scope.account, "account", "", "only this account, by name or key")
	command.Flags().StringVar(&scope.merchant, "merchant", "", "only this merchant")
	completeFlag(command, "account", s.completeAccounts)
}

// checkFlags refuses a value that would be dropped or altered. Above all, an unset
// shell variable must not mean a flag's default, which is often "everything".
func checkFlags(flags *pflag.FlagSet, line []string) error {
	given := map[string]string{}
	return flags.ParseAll(line, func(flag *pflag.Flag, value string) error {
		earlier, repeated := given[flag.Name]
		given[flag.Name] = value
		switch {
		case strings.TrimSpace(value) == "":
			return fmt.Errorf("--%s is empty", flag.Name)
		case !utf8.ValidString(value) && flag.Name != "file" && flag.Name != "config":
			return fmt.Errorf("--%s is not valid UTF-8", flag.Name)
		case repeated && earlier != value && slices.Contains([]string{"string", "day", "zone"}, flag.Value.Type()):
			return fmt.Errorf("--%s is given twice", flag.Name)
		default:
			return nil
		}
	})
}

// checkScope keeps a mistyped merchant from looking like one with no payments.
func checkScope(command *cobra.Command, client *sdk.Client) error {
	flags := command.Flags()
	if !flags.Changed("merchant") {
		return nil
	}
	merchant := flags.Lookup("merchant").Value.String()
	accounts, err := client.Accounts(command.Context(), sdk.OnlyMerchants(merchant))
	if err == nil && len(accounts) == 0 {
		return fail(exitNotFound, "unknown merchant %q", merchant)
	}
	return err
}

func (sc scope) merchants() sdk.Scope {
	if sc.merchant == "" {
		return sdk.Scope{}
	}
	return sdk.OnlyMerchants(sc.merchant)
}

// completeAccounts offers nothing if the database cannot be read.
func (s *session) completeAccounts(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	client, err := s.open(command.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer client.Close()
	accounts, _ := client.Accounts(command.Context(), sdk.Scope{})
	names := mapped(accounts, func(a sdk.AccountInfo) string { return a.Name })
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// choiceFlag takes one of some words or, with several set, a list of them.
type choiceFlag[Word ~string] struct {
	allowed []Word
	several bool
	chosen  []Word
}

func (c *choiceFlag[Word]) add(command *cobra.Command, name, usage string) {
	command.Flags().Var(c, name, usage+": "+strings.Join(asStrings(c.allowed), ", "))
	completeFlag(command, name, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		words := asStrings(c.allowed)
		for i := range words {
			words[i] = typed[:strings.LastIndex(typed, ",")+1] + words[i]
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	})
}

func (c *choiceFlag[Word]) Set(value string) error {
	for word := range strings.SplitSeq(value, ",") {
		word := Word(strings.ToLower(strings.TrimSpace(word)))
		if !slices.Contains(c.allowed, word) {
			return fmt.Errorf("choose from %s", strings.Join(asStrings(c.allowed), ", "))
		}
		if !slices.Contains(c.chosen, word) {
			c.chosen = append(c.chosen, word)
		}
	}
	if len(c.chosen) > 1 && !c.several {
		return errors.New("choose only one")
	}
	return nil
}

func (c *choiceFlag[Word]) String() string { return strings.Join(asStrings(c.chosen), ",") }

func (c *choiceFlag[Word]) Type() string {
	if c.several {
		return "list"
	}
	return "word"
}

func (c *choiceFlag[Word]) one() Word { return Word(c.String()) }

func asStrings[Word ~string](words []Word) []string {
	return mapped(words, func(word Word) string { return string(word) })
}

// mapped never returns nil, so that JSON has [] for an empty list.
func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

type zoneFlag struct{ *time.Location }

func (z *zoneFlag) Set(name string) (err error) {
	z.Location, err = time.LoadLocation(name)
	return err
}

func (z *zoneFlag) Type() string { return "zone" }
