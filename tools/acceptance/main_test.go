package acceptance_test

import (
	"testing"

	"github.com/payonce/payonce/internal/scratch"
)

func TestMain(m *testing.M) {
	scratch.RunMoreTestsAtOnce()
	m.Run()
}
