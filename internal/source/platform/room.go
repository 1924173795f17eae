package platform

import (
	"context"
	"errors"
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

// Of the places, some are only for pressing reads, and only some may be kept by readers of oversized items.
const (
	reservedPlaces = 3
	oversizedQueue = places / 2
)

// ErrNoRoom ends the read of an oversized item while too many others wait with theirs. It can be tried again.
var ErrNoRoom = errors.New("too many items of over 2 MB are being read")

// Room bounds what its readers hold together: 24 MB, one larger item, and 64 kB for each reader.
// They take turns, a batch at a time.
type Room struct{ places, reserved, queue, oversized chan struct{} }

// NewRoom returns an empty Room.
func NewRoom() *Room {
	return &Room{
		places: make(chan struct{}, places-reservedPlaces), reserved: make(chan struct{}, reservedPlaces),
		queue: make(chan struct{}, oversizedQueue), oversized: make(chan struct{}, 1),
	}
}

// roomReader reads no more than it has room for.
type roomReader struct {
	ctx      context.Context
	source   io.Reader
	room     *Room       // nil for no waiting
	pressing func() bool // as in Pager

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
		if r.pressing != nil && r.pressing() {
			return r.take(r.room.places, r.room.reserved)
		}
		return r.take(r.room.places, nil)
	case r.held >= placeBytes && len(r.taken) == 1:
		return r.takeOversized()
	}
	return nil
}

// takeOversized keeps the reader's place while it waits, so only a few may.
func (r *roomReader) takeOversized() error {
	select {
	case r.room.queue <- struct{}{}:
		r.taken = append(r.taken, r.room.queue)
		return r.take(r.room.oversized, nil)
	default:
		return ErrNoRoom
	}
}

// take waits for either place. The second may be nil.
func (r *roomReader) take(place, other chan struct{}) error {
	select {
	case place <- struct{}{}:
		r.taken = append(r.taken, place)
	case other <- struct{}{}:
		r.taken = append(r.taken, other)
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
	return nil
}

// release says that all that has been read has been handed over.
func (r *roomReader) release() {
	for _, place := range r.taken {
		<-place
	}
	r.held, r.taken = 0, nil
}
