package paytype

import (
	"fmt"
	"slices"
	"strings"
)

// isoCodes are the ISO 4217 codes of money, with those withdrawn in recent years.
// OUV joins them: it is what Orange's sandbox counts in, in whole units.
var isoCodes = strings.Fields(`
	AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP BYN BZD
	CAD CDF CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP
	GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW
	KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRO MRU MUR MVR MWK MXN MXV MYR MZN
	NAD NGN NIO NOK NPR NZD OMR OUV PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP
	SLE SLL SOS SRD SSP STD STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD USN UYI UYU UYW
	UZS VED VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG ZWL`)

// localNames gives the currencies that each name in daily use may stand for.
var localNames = map[string][]string{
	"CFA": {"XOF", "XAF"}, "FCFA": {"XOF", "XAF"}, "CFAF": {"XOF", "XAF"}, "FRANCCFA": {"XOF", "XAF"}, "FRANCSCFA": {"XOF", "XAF"},
	"F": francs, "FR": francs, "FRS": francs, "FRANC": francs, "FRANCS": francs,
	"FG": {"GNF"}, "FC": {"CDF"},
}

var francs = []string{"XOF", "XAF", "GNF", "CDF"}

// ParseCurrency returns the ISO 4217 code that a unit stands for. A local name,
// such as "CFA" or "F", fits several currencies, so it is only read as expected:
// the account's or the order's currency, or "" if there is none. Anything else
// is an [ErrMalformed].
func ParseCurrency(unit, expected string) (string, error) {
	name := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(unit, ".", "")), ""))
	candidates, isLocal := localNames[name]
	switch {
	case IsCurrency(name):
		return name, nil
	case slices.Contains(candidates, expected):
		return expected, nil
	case isLocal:
		return "", fmt.Errorf("%w: currency %.16q is a local name, not an ISO 4217 code: write %s", ErrMalformed, unit, strings.Join(candidates, " or "))
	default:
		return "", fmt.Errorf("%w: currency %.16q is not an ISO 4217 code", ErrMalformed, unit)
	}
}

// IsCurrency reports whether code is an upper-case ISO 4217 code.
func IsCurrency(code string) bool {
	_, found := slices.BinarySearch(isoCodes, code)
	return found
}

// decimals follows ISO 4217. Locale data does not: it gives the digits in daily
// use, which would change the meaning of stored amounts between releases.
func decimals(currency string) int {
	switch currency {
	case "BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "OUV", "PYG", "RWF", "UGX", "UYI", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0
	case "BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND":
		return 3
	case "CLF", "UYW":
		return 4
	default:
		return 2
	}
}
