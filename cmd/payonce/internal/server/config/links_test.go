package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestOnlyAFileWithMerchantsSaysWhereLinksAre(t *testing.T) {
	t.Parallel()
	c, err := parse("staff_may_allow_parts: true\n" + file)
	require.NoError(t, err)
	assert.Equal(t, sdk.LinkSettings{URL: "https://pay.shop.example/pay", StaffMayAllowParts: true}, c.Client.Links)

	head, _, _ := strings.Cut(file, "merchants:")
	_, console, _ := strings.Cut(file, "console:")
	consoleAlone := head + "console:" + console
	c, err = parse(consoleAlone)
	require.NoError(t, err)
	assert.Zero(t, c.Client.Links)
	_, err = parse("staff_may_allow_parts: true\n" + consoleAlone)
	assert.ErrorContains(t, err, "staff_may_allow_parts needs public_url and merchants")
}

func TestAPageThatIsWrongIsRefused(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"color: green":        `color must be like "#0b6b4f"`,
		"color: #0b6b4f":      "color needs quotes",
		"logo: missing.png":   "logo cannot be read",
		"logo: links_test.go": "logo must be a PNG, JPEG or WebP image",
	} {
		_, err := parse(strings.Replace(file, "  shop:\n", "  shop:\n    page:\n      "+line+"\n", 1))
		assert.ErrorContains(t, err, "payonce.yaml:7: merchants.shop.page."+want)
	}
}
