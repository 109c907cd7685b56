package scratch

import (
	"flag"
	"runtime"
	"strconv"
)

// leastParallel suits tests that mostly wait for servers.
const leastParallel = 6

// RunMoreTestsAtOnce raises the default of go test's -parallel. Call it from TestMain.
func RunMoreTestsAtOnce() {
	_ = flag.Set("test.parallel", strconv.Itoa(max(leastParallel, runtime.GOMAXPROCS(0)))) // the flag is known, and the value a number
}
