package lab

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
)

// Cable carries connections to an address on loopback, so that they can be cut and their bytes counted.
type Cable struct {
	listener net.Listener
	target   string
	carried  atomic.Int64

	mu    sync.Mutex
	isCut bool
	ends  map[net.Conn]bool
}

// LayCable listens on a free port.
func LayCable(target string) (*Cable, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Cable{listener: listener, target: target, ends: map[net.Conn]bool{}}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near)
		}
	}()
	return c, nil
}

// Address is what to dial in place of the target.
func (c *Cable) Address() string { return c.listener.Addr().String() }

// Carried counts the bytes so far, in both directions.
func (c *Cable) Carried() int64 { return c.carried.Load() }

// SetCut ends every connection and refuses new ones or, with false, mends the cable.
func (c *Cable) SetCut(isCut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isCut = isCut; isCut {
		for end := range c.ends {
			_ = end.Close()
		}
	}
}

// Close cuts it for good.
func (c *Cable) Close() {
	_ = c.listener.Close()
	c.SetCut(true)
}

func (c *Cable) carry(near net.Conn) {
	defer near.Close()
	if !c.plugIn(near) {
		return
	}
	defer c.unplug(near)
	far, err := net.Dial("tcp", c.target)
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		_, _ = io.Copy(counting{far, &c.carried}, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(counting{near, &c.carried}, far)
}

func (c *Cable) plugIn(end net.Conn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isCut {
		c.ends[end] = true
	}
	return !c.isCut
}

func (c *Cable) unplug(end net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.ends, end)
}

type counting struct {
	to    io.Writer
	count *atomic.Int64
}

func (c counting) Write(data []byte) (int, error) {
	c.count.Add(int64(len(data)))
	return c.to.Write(data)
}

// FreeAddress is a port on loopback that nothing listened on a moment ago. It lies below those that the system
// hands out, so that no connection takes it while its hub is being started again.
func FreeAddress() (address string, err error) {
	const lowest, count = 20000, 10000
	for range 100 {
		var listener net.Listener
		address = fmt.Sprint("127.0.0.1:", lowest+rand.IntN(count))
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
