package signin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"github.com/payonce/payonce/sdk/console"
)

const (
	hashCost         = 12
	shortestPassword = 15

	// bcrypt reads no further.
	longestPassword = 72
)

// User is a person who may sign in, under the name in Access.User.
type User struct {
	PasswordHash string
	console.Access
}

// roles are what each role allows besides reading.
var roles = map[string][]console.Action{
	"read":    nil,
	"support": append(console.AllActions(), console.ActionAssign, console.ActionReconcile),
	"links":   {console.ActionLink},
	"refunds": {console.ActionRefund, console.ActionRecordRefund},
}

// Actions returns what a role allows, and whether there is such a role.
func Actions(role string) ([]console.Action, bool) {
	actions, known := roles[role]
	return actions, known
}

// EveryAction returns what all the roles allow together.
func EveryAction() []console.Action { return slices.Concat(slices.Collect(maps.Values(roles))...) }

// Hash returns a [User.PasswordHash], or why the password will not do.
func Hash(password string) (string, error) {
	if !utf8.ValidString(password) {
		return "", errors.New("the password is not valid UTF-8, so no browser could send it")
	}
	if utf8.RuneCountInString(password) < shortestPassword || len(password) > longestPassword {
		return "", fmt.Errorf("the password must have at least %d characters, and at most %d bytes", shortestPassword, longestPassword)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), hashCost)
	return string(hash), err
}

// IsHash reports whether text is a whole hash, neither weak nor so slow that a
// sign-in would hold a processor for long.
func IsHash(text string) bool {
	const length = 60
	cost, err := bcrypt.Cost([]byte(text))
	return err == nil && len(text) == length && cost >= 10 && cost <= 15
}

func (u User) hasPassword(password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(u.PasswordHash), []byte(password)) == nil
}
