package config

import (
	"os"
	"strings"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
)

// PayPath is where the page of payment links is mounted.
const PayPath = "/pay"

// readLinks gives a file for the console alone no settings, which would replace those
// of the app that serves the page.
func readLinks(parts value, c Config) sdk.LinkSettings {
	origin, public := strings.CutSuffix(c.Client.PublicURL, WebhooksPath)
	staffMayAllowParts := parts.flag(false)
	if public && len(c.Merchants) > 0 {
		return sdk.LinkSettings{URL: origin + PayPath, StaffMayAllowParts: staffMayAllowParts}
	}
	if staffMayAllowParts {
		parts.fail("needs public_url and merchants; for an app in Go, set it in the app's Config.Links")
	}
	return sdk.LinkSettings{}
}

func readPage(v value) paypage.Shop {
	s := v.section()
	defer s.close()
	shop := paypage.Shop{Name: s.get("name").text(), Color: s.get("color").text()}
	if s.has("color") && s.get("color").node == nil {
		s.get("color").fail(`needs quotes, as in "#0b6b4f", since # begins a comment`)
	}
	if path := s.get("logo").text(); path != "" {
		var err error
		if shop.Logo, err = os.ReadFile(path); err != nil {
			s.get("logo").fail("cannot be read: %v", err)
		} else if len(shop.Logo) == 0 {
			s.get("logo").fail("is an empty file")
		}
	}
	s.blame(shop.Validate())
	return shop
}
