package weburl

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAppsSchemeIsToldFromAMistypedOne(t *testing.T) {
	for _, scheme := range []string{"myshop", "com.shop.app", "shp", "sps", "tps", "pst", "hts"} {
		assert.True(t, App(scheme+"://paid"), scheme)
	}
	for _, scheme := range []string{"htps", "htp", "htpps", "htttps", "hhttps", "ttps", "httos", "httpss", "httsp", "htts", "jttps", "javascript"} {
		assert.False(t, App(scheme+"://shop.example/"), scheme)
	}
}
