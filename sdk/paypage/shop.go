package paypage

import (
	"cmp"
	"encoding/hex"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// Shop is who asks for the money.
type Shop struct {
	// Name defaults to the link's host.
	Name string

	// Logo is a PNG, JPEG or WebP image of at most 20 KB, so that the page stays light.
	Logo []byte

	// Color is that of the page's buttons, such as "#0b6b4f".
	Color string
}

const (
	defaultColor = "#0b5d48"
	largestLogo  = 20_000
)

var hexColor = regexp.MustCompile(`^#[0-9a-fA-F]{6}$`)

// Validate returns the [sdk.ErrInvalid] that [New] would, if any.
func (s Shop) Validate() error {
	switch {
	case s.Color != "" && !hexColor.MatchString(s.Color):
		return &sdk.FieldError{Field: "Shop.Color", Limit: `must be like "#0b6b4f"`}
	case len(s.Logo) > 0 && !slices.Contains([]string{"image/png", "image/jpeg", "image/webp"}, http.DetectContentType(s.Logo)):
		return &sdk.FieldError{Field: "Shop.Logo", Limit: "must be a PNG, JPEG or WebP image"}
	case len(s.Logo) > largestLogo:
		return &sdk.FieldError{Field: "Shop.Logo", Limit: "must be at most 20 KB; about 200 pixels wide is enough"}
	default:
		return nil
	}
}

// shop does without a look that is wrong, which must not cost the sale.
func (v *visit) shop() Shop {
	shop := v.Shop
	if v.ShopOf != nil && v.Link.Merchant != "" {
		shop = v.ShopOf(v.r.Context(), v.Link.Merchant)
	}
	if err := shop.Validate(); err != nil {
		v.log(err)
		shop = Shop{Name: shop.Name}
	}
	if address, err := url.Parse(v.Link.URL); err == nil {
		shop.Name = cmp.Or(shop.Name, address.Hostname())
	}
	shop.Color = cmp.Or(shop.Color, defaultColor)
	return shop
}

// ink returns black or white, whichever reads better on the shop's colour by WCAG's measure.
func (s Shop) ink() string {
	channels, _ := hex.DecodeString(s.Color[1:]) // validated
	var luminance float64
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		luminance += weight * math.Pow((float64(channels[i])/255+0.055)/1.055, 2.4)
	}
	if luminance > 0.179 {
		return "#000"
	}
	return "#fff"
}

func (v *visit) serveLogo() {
	// Loading a link may cost a status call.
	if v.ShopOf != nil && !v.load() {
		return
	}
	logo := v.shop().Logo
	if len(logo) == 0 {
		v.fail(sdk.ErrUnknownOrder)
		return
	}
	v.w.Header().Set("Cache-Control", "private, max-age=3600")
	v.w.Header().Set("Content-Type", http.DetectContentType(logo))
	_, _ = v.w.Write(logo) // the visitor may have left
}
