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

func TestPrivate(t *testing.T) {
	for _, host := range []string{
		"shop", "shop:8000", "Shop_web-1", "user:password@shop", "localhost", "127.0.0.1:8000", "[::1]",
		"10.0.0.5", "172.16.0.1", "172.31.255.255", "192.168.1.2:80", "100.64.0.1", "[fd12::1]:8000", "[::ffff:10.0.0.5]",
	} {
		assert.True(t, Private("http://"+host+"/payonce"), host)
	}
	for _, host := range []string{
		"", ":8000", "shop.example", "shop.", "shop@shop.example", "10.0.0.5.example", "shop。example",
		"203.0.113.7", "172.32.0.1", "100.128.0.1", "0.0.0.0", "169.254.0.1", "[fe80::1]", "[2001:db8::1]", "[::ffff:203.0.113.7]",
		"3405803783", "0xcb007107",
	} {
		assert.False(t, Private("http://"+host+"/payonce"), host)
	}
	for _, address := range []string{"shop:8000", "//shop", "ftp://shop", "http://sh op"} {
		assert.False(t, Private(address), address)
	}
}
