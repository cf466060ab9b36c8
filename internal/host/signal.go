package host

// A Signal wakes one goroutine, which takes it with Host.Wait.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent. Sends that no one has taken
// count as one.
func NewSignal() Signal { return make(Signal, 1) }

// NewSemaphore returns a signal that can be taken n times before it is sent again.
func NewSemaphore(n int) Signal {
	s := make(Signal, n)
	for range n {
		s.Send()
	}
	return s
}

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Take takes the signal if it has been sent, and never blocks.
func (s Signal) Take() bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}
