package receive

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/paytype"
)

// masker is a provider that runs itself as its mask.
type masker struct {
	paytype.Provider
	mask func(*paytype.Request)
}

func (m masker) Mask(r *paytype.Request) { m.mask(r) }

// otherMasker is another adapter.
type otherMasker struct{ masker }

func hiding(secret string) masker {
	return masker{mask: func(r *paytype.Request) { r.Body = bytes.ReplaceAll(r.Body, []byte(secret), []byte("[masked]")) }}
}

func deliveryTo(provider paytype.Provider, body string) *delivery {
	return &delivery{account: accounts.Account{Provider: provider}, request: &paytype.Request{
		URL: &url.URL{RawQuery: "a=1?b"}, SubPath: "x?y/z", Body: []byte(body),
		Header: http.Header{"Authorization": {"Bearer secret"}, "Cookie": {"secret"}, "Content-Type": {"text/plain"}},
	}}
}

func TestAStoredRequestIsMaskedAndCanBeReadAgain(t *testing.T) {
	d := deliveryTo(hiding("ours"), "ours theirs")
	d.keepRequest(len("ours theirs"), nil)
	require.Equal(t, "ours theirs", string(d.request.Body), "the request itself is left as it came")

	restored := RestoreRequest(d.notice.Entry)
	require.Equal(t, "[masked] theirs", string(restored.Body), "a mask that is longer than its secret cuts nothing off")
	require.Equal(t, http.Header{"Content-Type": {"text/plain"}}, restored.Header)
	require.Equal(t, "x?y/z", restored.SubPath)
	require.Equal(t, "a=1?b", restored.URL.RawQuery)
}

func TestAnUnprovenRequestPassesEveryAdaptersMaskBeforeItIsCut(t *testing.T) {
	padding := strings.Repeat(".", ordinaryBodySize-3)
	d := deliveryTo(hiding("ours"), padding+"theirs")
	d.keepRequest(ordinaryBodySize, []accounts.Account{{Provider: otherMasker{hiding("theirs")}}})
	require.Equal(t, padding+"[ma", string(d.notice.Body))
}

func TestARequestThatCannotBeMaskedIsOnlyMeasured(t *testing.T) {
	broken := masker{mask: func(*paytype.Request) { panic("broken") }}
	for name, c := range map[string]struct{ own, other paytype.Provider }{
		"no mask":               {struct{ paytype.Provider }{}, nil},
		"its mask panics":       {broken, nil},
		"another's mask panics": {hiding("ours"), otherMasker{broken}},
	} {
		d := deliveryTo(c.own, "secret")
		d.keepRequest(ordinaryBodySize, []accounts.Account{{Provider: c.other}})
		require.EqualValues(t, len("secret"), d.notice.BodySize, name)
		require.Empty(t, d.notice.Target+string(d.notice.Headers)+string(d.notice.Body), name)
	}
}
