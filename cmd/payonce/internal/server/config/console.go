package config

import (
	"slices"
	"time"

	"github.com/payonce/payonce/cmd/payonce/internal/server/signin"
	"github.com/payonce/payonce/sdk/console"
)

func readConsole(v value, merchants []Merchant) Console {
	s := v.section()
	defer s.close()
	c := Console{Location: parsed(s.get("time_zone"), time.UTC, "a zone such as Africa/Porto-Novo", time.LoadLocation)}
	for _, e := range s.get("users").entries() {
		c.Users = append(c.Users, readUser(e, merchants))
	}
	if secret := s.get("session_secret"); len(c.Users) > 0 {
		c.Secret = secret.strongSecret()
	}
	if c.Lifetime = s.get("session_lifetime").duration(signin.DefaultLifetime); c.Lifetime < time.Minute || c.Lifetime > 30*24*time.Hour {
		s.get("session_lifetime").fail("must be from 1m to 720h")
	}
	return c
}

func readUser(e entry, merchants []Merchant) signin.User {
	s := e.section()
	defer s.close()
	user := signin.User{PasswordHash: s.get("password_hash").text(), Access: console.Access{User: e.key}}
	if !signin.IsHash(user.PasswordHash) {
		s.get("password_hash").fail("must be a bcrypt hash of cost 10 to 15; make one with: payonce hash-password")
	}
	for _, item := range s.get("merchants").items() {
		switch name := item.text(); {
		case name == "*":
			user.AllMerchants = true
		// A file for the console alone lists no merchants to check against.
		case len(merchants) == 0 || slices.ContainsFunc(merchants, func(m Merchant) bool { return m.Name == name }):
			user.Merchants = append(user.Merchants, name)
		default:
			item.fail(`must be a merchant of this file, or "*" for all`)
		}
	}
	if len(s.get("merchants").items()) == 0 {
		s.get("merchants").fail(`is required: a list of merchants, or ["*"] for all`)
	}
	for _, item := range s.get("roles").items() {
		actions, known := signin.Actions(item.text())
		if !known {
			item.fail("must be read, support, refunds or links")
		}
		user.Actions = append(user.Actions, actions...)
	}
	return user
}
