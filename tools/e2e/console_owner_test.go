//go:build browser

package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/tools/e2e/browser"
)

func TestBrowserShowsTheTickOnlyWhenAllIsWell(t *testing.T) {
	const calm = "No payment is waiting for you"
	s := newShop(t, credit)
	b := s.browse()
	overview := func() string { b.Open(prefix); return b.Text() }

	s.send(wave, s.pay(wave, "ORD-1", 5000), simulator.WebhookOptions{}, s.Client.AccountHandler(wave), "/")
	assert.Contains(t, overview(), "Payments are not being credited 1 payment has been waiting")
	assert.NotContains(t, b.Text(), calm)
	s.seemToWork()
	s.Drain()
	assert.Contains(t, overview(), calm)

	for i := range 25 {
		s.send(wave, s.pay(wave, fmt.Sprint("REFUSED-", i), 500), simulator.WebhookOptions{Forged: true}, s.Client.AccountHandler(wave), "/")
	}
	assert.Contains(t, overview(), "wave-sn: every webhook is being refused 25 in a row")
	assert.NotContains(t, b.Text(), calm)
	b.Press("See the refused webhooks")
	assert.Contains(t, b.Text(), "Not authentic")

	s.notify(wave, s.pay(wave, "ORD-2", 5000))
	assert.Contains(t, overview(), calm)
}

func TestBrowserGivesADayOneSumInItsZone(t *testing.T) {
	s := newShop(t, credit)
	s.zone = time.FixedZone("WAT", 3600)
	s.notify(wave, s.pay(wave, "YESTERDAY", 45000))
	// At 23:30 UTC the next day has begun in the shop.
	s.Clock.Add(13 * time.Hour)
	for i := range 60 {
		s.notify(wave, s.pay(wave, fmt.Sprint("ORD-", i), 1000))
	}
	b := s.browse()

	b.Open(prefix)
	b.Do(chromedp.Click(chromedp.CSS(".days summary")))
	for _, sum := range []string{"Today 60 payments Received 60 000 FCFA", "Yesterday 1 payment Received 45 000 FCFA", "15 Mar 60 0 60 000 FCFA"} {
		assert.Contains(t, b.Text(), sum)
	}
	b.Press("Today")
	firstPage := b.Text()
	assert.Contains(t, firstPage, "60 payments Download CSV Received 60 000 FCFA")
	b.Press("Next page")
	assert.NotEqual(t, firstPage, b.Text())
	b.Press("Previous page")
	assert.Equal(t, firstPage, b.Text())

	response, err := http.Get(browser.Evaluate[string](b, `document.querySelector(".summary a").href`))
	require.NoError(t, err)
	defer response.Body.Close()
	file, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, 1+60, strings.Count(string(file), "\n"))
	assert.NotContains(t, string(file), "YESTERDAY")
}

func attach(t *testing.T, b browser.Tab, statement string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "relevé.csv")
	require.NoError(t, os.WriteFile(file, []byte(statement), 0o600))
	b.Do(chromedp.SetUploadFiles(chromedp.CSS("#statement"), []string{file}))
}

func TestBrowserClosesAMonthInFrench(t *testing.T) {
	s := newShop(t, credit)
	s.zone = time.FixedZone("WAT", 3600)
	known, stray := s.pay(wave, "ORD-1", 5000), s.pay(wave, "", 7000)
	s.notify(wave, known)
	s.Clock.Add(20 * 24 * time.Hour)
	b := s.browse()
	march := prefix + "/books?lang=fr&month=2026-03&account=" + wave
	keep := func(rows string) {
		b.Open(march)
		b.Press("Déposer un relevé")
		assert.Empty(t, browser.Evaluate[string](b, `document.getElementsByName("account")[0].value + zone.value`))
		b.Fill("account", wave)
		b.Fill("zone", "UTC")
		attach(t, b, "Horodatage,Type de transaction,Identifiant de transaction,Montant net,Montant brut,Frais,Devise,"+
			"Nom de contrepartie,Numéro de téléphone de contrepartie,Référence client,Identifiant de session API\n"+rows)
		b.Press("Rapprocher")
		assert.Regexp(t, "Simple aperçu.*Recherchez-le dans l’espace marchand", b.Text())
		b.Press("Enregistrer et ouvrir les dossiers")
		assert.Contains(t, b.Text(), "Le relevé est enregistré.")
		b.Press("Voir le mois")
	}

	keep("2026-03-14 10:30:00,merchant_payment,T_WRONG,990,1000,10,XOF,,,,\n")
	b.Press("Retirer")
	b.Fill("why", "Mauvais fichier")
	b.Press("Retirer le relevé")
	b.Press("Voir le mois")
	assert.Contains(t, b.Text(), "14 mars Non pointé")
	assert.NotContains(t, b.Text(), "T_WRONG")

	keep("2026-03-14 10:30:00,api_checkout,T_ONE,4950,5000,50,XOF,Awa Koné,+221770000001,ORD-1," + known.ID + "\n" +
		"2026-03-14 10:30:00,api_checkout,T_TWO,6930,7000,70,XOF,Moussa Diop,+221770000002,," + stray.ID + "\n")
	assert.Regexp(t, "14 mars Écart 1 .*12 000 FCFA", b.Text())
	s.Drain()
	b.Press(stray.ID)
	b.Press("Affecter à une commande")
	b.Fill("order", "ORD-2")
	b.Fill("why", "Le client a montré son reçu")
	assert.Equal(t, http.StatusUnprocessableEntity, b.Load(chromedp.Click(chromedp.CSS("button.primary"))), "an unknown order is confirmed")
	b.Do(chromedp.Click(chromedp.CSS(".tick span")))
	b.Press("Affecter et créditer")
	assert.Equal(t, []int64{7000}, s.credits("ORD-2"))

	b.Open(march)
	const figures = " 2 paiements Reçu 12 000 FCFA Remboursé 0 FCFA Frais 120 FCFA Frais rendus 0 FCFA Net 11 880 FCFA"
	for _, text := range []string{"Chez nous" + figures, "Chez le prestataire" + figures, "14 mars Concorde"} {
		assert.Contains(t, b.Text(), text)
	}
	b.Open(prefix)
	b.Press("Le mois dernier")
	assert.Contains(t, b.Text(), "Reçu 12 000 FCFA")
	response, err := http.Get(browser.Evaluate[string](b, `document.querySelector(".summary a").href`) + "&lang=fr")
	require.NoError(t, err)
	defer response.Body.Close()
	file, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Regexp(t, "(?s)^\uFEFFReçu le;Fuseau horaire;.*;ORD-2;.*;7000;", string(file))
	search(b, "moussa diop")
	assert.Contains(t, b.Text(), "ORD-2 7 000 FCFA")
}
