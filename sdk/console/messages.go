package console

import "maps"

// messages is the catalogue, in English and French. {1} and {2} stand for values.
var messages = func() map[string]message {
	all := make(map[string]message)
	for _, part := range []map[string]message{pageMessages, orderMessages, actionMessages, termMessages, bookMessages, probeMessages, linkMessages} {
		maps.Copy(all, part)
	}
	return all
}()
