package api

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A request's field is a pointer where leaving it out widens what the call does.
// A null there is more likely a shop's unset variable than its choice.
var strictFields = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFromFunc(refuseNull[amount]), json.UnmarshalFromFunc(refuseNull[bool]),
	json.UnmarshalFunc(decodeText),
))

// decodeBody refuses what encoding/json would alter: repeated keys, invalid UTF-8
// and lone surrogates. huma calls it twice, first for a value to validate.
func decodeBody(body []byte, into any) error {
	var err error
	if _, untyped := into.(*any); untyped {
		err = json.Unmarshal(body, into)
	} else {
		err = json.Unmarshal(body, into, strictFields)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return errorAt(syntax.JSONPointer, fmt.Errorf("is not valid JSON in UTF-8: %w", syntax.Err))
	}
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok && meaning.Err != nil {
		return errorAt(meaning.JSONPointer, meaning.Err)
	}
	return err
}

// errorAt puts the field in the text, which is all that huma hands to [newFieldProblem].
func errorAt(field jsontext.Pointer, err error) error {
	return fmt.Errorf("%s%s%w", strings.Join(slices.Insert(slices.Collect(field.Tokens()), 0, "body"), "."), fieldEnd, err)
}

const fieldEnd = "\x00"

func refuseNull[T any](decoder *jsontext.Decoder, _ **T) error {
	if decoder.PeekKind() == 'n' {
		return errors.New("must not be null; give it a value, or leave it out if you mean its default")
	}
	return errors.ErrUnsupported // decode as usual
}

// decodeText refuses a NUL, which Postgres cannot store.
func decodeText(value []byte, text *string) error {
	if err := json.Unmarshal(value, text); err != nil || !strings.ContainsRune(*text, 0) {
		return err
	}
	return errors.New("contains a NUL byte")
}
