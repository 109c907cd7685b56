package jobs

// growStack gives a new goroutine the stack that a call to the database needs.
// Growing it on the way down would copy every frame, several times over.
//
//go:noinline
func growStack() {
	var frame [12 << 10]byte
	keep(frame[:])
}

//go:noinline
func keep([]byte) {}
