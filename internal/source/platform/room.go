package platform

import (
	"context"
	"fmt"
	"io"
)

// What a reader may hold of bytes that it has not yet handed over.
const (
	freeBytes    = 64 << 10 // with no place, so that a short read never waits
	placeBytes   = 2 << 20  // with a place
	maxItemBytes = 64 << 20 // with the one place for an oversized item
	places       = 12
)

// Room bounds what its readers hold together: 24 MB, one larger item, and 64 kB for each reader.
// They take turns, a batch at a time.
type Room struct{ places, oversized chan struct{} }

// NewRoom returns an empty Room.
func NewRoom() *Room { return &Room{make(chan struct{}, places), make(chan struct{}, 1)} }

// roomReader reads no more than it has room for.
type roomReader struct {
	ctx    context.Context
	source io.Reader
	room   *Room // nil for no waiting

	held  int
	taken []chan struct{}
	err   error // why a read failed
}

func (r *roomReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		r.err = r.makeRoom()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err = r.source.Read(p[:min(len(p), freeBytes)])
	r.held += n
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

func (r *roomReader) makeRoom() error {
	switch {
	case r.held > maxItemBytes:
		return fmt.Errorf("the platform lists an item of over %d MB", maxItemBytes>>20)
	case r.room == nil:
		return nil
	case r.held >= freeBytes && len(r.taken) == 0:
		return r.take(r.room.places)
	case r.held >= placeBytes && len(r.taken) == 1:
		return r.take(r.room.oversized)
	}
	return nil
}

func (r *roomReader) take(place chan struct{}) error {
	select {
	case place <- struct{}{}:
		r.taken = append(r.taken, place)
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

// release says that all that has been read has been handed over.
func (r *roomReader) release() {
	for _, place := range r.taken {
		<-place
	}
	r.held, r.taken = 0, nil
}
