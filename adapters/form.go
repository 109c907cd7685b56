package adapters

import (
	"bytes"
	"mime"
	"mime/multipart"
	"net/url"

	"github.com/payonce/payonce/sdk/paytype"
)

// ReadForm reads a URL-encoded or multipart body, and leaves out what cannot be
// decoded. The request then lacks its token, or does not match its signature.
func ReadForm(r *paytype.Request) url.Values {
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		form, _ := url.ParseQuery(string(bytes.TrimSpace(r.Body)))
		return form
	}
	// With room for the whole body, no part is written to disk.
	form, err := multipart.NewReader(bytes.NewReader(r.Body), params["boundary"]).ReadForm(int64(len(r.Body)))
	if err != nil {
		return nil
	}
	return form.Value
}
