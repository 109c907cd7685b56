package sdk

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/payonce/payonce/sdk/internal/valid"
)

// The limits of [Checkout.Metadata], in characters.
const (
	mostMetadataKeys     = 20
	longestMetadataKey   = 40
	longestMetadataValue = 500
)

func checkMetadata(metadata map[string]string) error {
	if len(metadata) > mostMetadataKeys {
		return valid.Error("Metadata", fmt.Sprintf("must have at most %d keys", mostMetadataKeys))
	}
	for key, value := range metadata {
		switch {
		case !utf8.ValidString(key) || !utf8.ValidString(value):
			return valid.Error("Metadata", "is not valid UTF-8")
		case key == "" || utf8.RuneCountInString(key) > longestMetadataKey:
			return valid.Error("Metadata", fmt.Sprintf("must have keys of 1 to %d characters", longestMetadataKey))
		case utf8.RuneCountInString(value) > longestMetadataValue:
			return valid.Error("Metadata", fmt.Sprintf("must have values of at most %d characters, and that of %q is longer", longestMetadataValue, key))
		}
	}
	return nil
}

func encodeMetadata(metadata map[string]string) string {
	if len(metadata) == 0 {
		return ""
	}
	// Strings always marshal, and JSON escapes NUL.
	encoded, _ := json.Marshal(metadata)
	return string(encoded)
}

// withMetadata adds the stored values to others, which may be nil.
func withMetadata(others map[string]string, stored string) map[string]string {
	if stored != "" {
		// The SDK wrote this JSON, and damage to it must not keep money from a merchant.
		_ = json.Unmarshal([]byte(stored), &others)
	}
	return others
}
