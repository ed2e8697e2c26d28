package remote

import (
	"context"
	"sync"
)

// requestsPerHost bounds the connections to a host that hangs. The worker's slots do
// not, because a slow request gives its slot up. A healthy host never reaches it.
const requestsPerHost = 64

var hosts = &hostLimiter{limit: requestsPerHost}

// hostLimiter limits the requests that are under way to each host.
type hostLimiter struct {
	limit int

	mu sync.Mutex
	// busy has only the hosts with a request that is under way or waiting.
	busy map[string]*busyHost
}

type busyHost struct {
	underWay chan struct{}
	// users counts waiting requests too. It is under the limiter's lock.
	users int
}

// enter waits until the host has room. The room is given back by leave or when ctx
// ends, so a library that forgets to close a body cannot use a host up.
func (l *hostLimiter) enter(ctx context.Context, name string) (leave func(), _ error) {
	host := l.addUser(name)
	select {
	case host.underWay <- struct{}{}:
	case <-ctx.Done():
		l.dropUser(name)
		return nil, ctx.Err()
	}
	release := func() {
		<-host.underWay
		l.dropUser(name)
	}
	stop := context.AfterFunc(ctx, release)
	return func() {
		if stop() {
			release()
		}
	}, nil
}

func (l *hostLimiter) addUser(name string) *busyHost {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy == nil {
		l.busy = map[string]*busyHost{}
	}
	if l.busy[name] == nil {
		l.busy[name] = &busyHost{underWay: make(chan struct{}, l.limit)}
	}
	l.busy[name].users++
	return l.busy[name]
}

func (l *hostLimiter) dropUser(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy[name].users--
	if l.busy[name].users == 0 {
		delete(l.busy, name)
	}
}
