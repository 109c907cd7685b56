package receive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"io"
	"net/http"
	"net/netip"
	"net/textproto"
	"net/url"
	"reflect"
	"strings"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// ordinaryBodySize holds any aggregator's usual webhook. It is all that is
	// kept of a request that is not proven authentic.
	ordinaryBodySize = 4 << 10

	maxHeadersSize  = 4 << 10
	maxTargetLength = 1000
)

// unkeptHeaders hold credentials, or a copy of the URL that an adapter would not
// know to mask.
var unkeptHeaders = map[string]bool{
	"Authorization": true, "Proxy-Authorization": true, "Cookie": true, "Referer": true,
	"X-Original-Uri": true, "X-Original-Url": true, "X-Forwarded-Uri": true, "X-Envoy-Original-Path": true,
}

// keepRequest adds the masked request to the audit row. It returns that copy, or
// nil if the adapter cannot make one. What is stored also passes through the masks
// of others, the accounts that the request may have been meant for.
func (d *delivery) keepRequest(maxBody int, others []accounts.Account) *paytype.Request {
	if d.request == nil {
		return nil
	}
	stored := &d.notice.StoredRequest
	sum := sha256.Sum256(d.request.Body)
	stored.BodySize, stored.BodySHA256 = int32(len(d.request.Body)), sum[:]

	masker, ok := d.account.Provider.(paytype.Masker)
	if !ok {
		return nil
	}
	own := d.request.Clone()
	if guard.Recover(func() error { masker.Mask(own); return nil }) != nil {
		return nil
	}
	own.Body = rules.HideLinkTokens(own.Body)
	masked := own
	if len(others) > 0 {
		masked = own.Clone()
		masked.Body = masked.Body[:min(len(masked.Body), 2*maxBody)]
		if guard.Recover(func() error { d.maskAsOthers(masked, others); return nil }) != nil {
			return own
		}
	}

	stored.Target = url.PathEscape(masked.SubPath)
	if masked.URL != nil && masked.URL.RawQuery != "" {
		stored.Target += "?" + masked.URL.RawQuery
	}
	stored.Target = text.Clean(stored.Target, maxTargetLength)

	var headers bytes.Buffer
	_ = masked.Header.WriteSubset(&headers, unkeptHeaders)
	stored.Headers = headers.Bytes()[:min(headers.Len(), maxHeadersSize)]

	// A mask may be longer than the secret, so only an overlong original is cut.
	stored.Body = masked.Body
	if len(d.request.Body) > maxBody {
		stored.Body = masked.Body[:min(len(masked.Body), maxBody)]
	}
	if stored.Body == nil {
		stored.Body = []byte{}
	}
	return own
}

// maskAsOthers hides the credentials that another aggregator puts in its requests,
// which land here when its dashboard has the wrong URL. One account of each
// adapter is enough to know where they are.
func (d *delivery) maskAsOthers(r *paytype.Request, others []accounts.Account) {
	done := map[reflect.Type]bool{reflect.TypeOf(d.account.Provider): true}
	for _, account := range others {
		if masker, ok := account.Provider.(paytype.Masker); ok && !done[reflect.TypeOf(masker)] {
			done[reflect.TypeOf(masker)] = true
			masker.Mask(r)
		}
	}
}

// RestoreRequest rebuilds the masked request of an audit row.
func RestoreRequest(e audit.Entry) *paytype.Request {
	escapedPath, query, _ := strings.Cut(e.Target, "?")
	// What was cut off when the row was stored is simply missing.
	subPath, _ := url.PathUnescape(escapedPath)
	clientAddr, _ := netip.ParseAddr(e.ClientAddr)
	header, _ := textproto.NewReader(bufio.NewReader(io.MultiReader(bytes.NewReader(e.Headers), strings.NewReader("\r\n\r\n")))).ReadMIMEHeader()
	return &paytype.Request{
		Method: e.Method, URL: &url.URL{RawQuery: query}, SubPath: subPath, Header: http.Header(header), Body: e.Body,
		ClientAddr: clientAddr, ReceivedAt: e.At,
		Declared: paytype.Ref{TransactionID: e.TransactionID, Reference: e.Reference},
	}
}
