package api

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/payonce/payonce/internal/shopevent"
	"github.com/payonce/payonce/sdk"
)

func TestOnlyTheShopsOwnEventsCountAsUndelivered(t *testing.T) {
	delivered := func(tasks ...sdk.OpenTask) bool {
		return newOrder(sdk.OrderStatus{Cases: []sdk.Case{{ID: "dead", Kind: sdk.CaseDead}}, Tasks: tasks}).EventsDelivered
	}
	assert.False(t, delivered(), "a handler gave up")
	assert.False(t, delivered(sdk.OpenTask{Type: shopevent.TaskType, CaseID: "dead"}))
	assert.True(t, delivered(sdk.OpenTask{Type: "payonce:operator", CaseID: "dead"}))
}
