package console

import (
	"io"
	"net/http"

	"github.com/payonce/payonce/sdk/export"
)

// download sends a list of payments as the CSV of "payonce export".
func (v *visit) download() error {
	return v.sendCSV("payments", func(w io.Writer, options export.Options) error {
		_, err := export.CSV(v.r.Context(), v.client, w, options)
		return err
	})
}

func (v *visit) downloadRefunds() error {
	return v.sendCSV("refunds", func(w io.Writer, options export.Options) error {
		_, err := export.Refunds(v.r.Context(), v.client, w, options)
		return err
	})
}

func (v *visit) sendCSV(name string, write func(io.Writer, export.Options) error) error {
	q, err := v.paymentQuery()
	if err != nil {
		return err
	}
	for _, date := range []string{v.param("from"), v.param("until")} {
		if date != "" {
			name += "_" + date
		}
	}
	file := &attachment{ResponseWriter: v.w, name: name + ".csv"}
	err = write(file, export.Options{Query: q, Imported: !q.WithoutImported, Location: v.location, French: v.lang == french})
	if err != nil && file.begun {
		v.logFault(err)
		// The browser must not keep part of the file as if it were the whole.
		panic(http.ErrAbortHandler)
	}
	return err
}

// attachment holds its headers back until the first write, so that an early error
// is still a page.
type attachment struct {
	http.ResponseWriter
	name  string
	begun bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.Header().Set("Content-Type", "text/csv; charset=utf-8")
		a.Header().Set("Content-Disposition", `attachment; filename="`+a.name+`"`)
		a.Header().Set("X-Content-Type-Options", "nosniff")
	}
	return a.ResponseWriter.Write(p)
}
