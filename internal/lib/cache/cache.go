// Package cache keeps a bounded number of values that can be worked out again.
package cache

import "sync"

// Map is safe for concurrent use. It starts afresh when it is full.
type Map[K comparable, V any] struct {
	limit int

	mu     sync.Mutex
	values map[K]V
}

// New returns a Map that holds up to limit values.
func New[K comparable, V any](limit int) *Map[K, V] {
	return &Map[K, V]{limit: limit, values: map[K]V{}}
}

// Get returns the value under a key, and whether there is one.
func (m *Map[K, V]) Get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, found := m.values[key]
	return value, found
}

// Put keeps a value under a key.
func (m *Map[K, V]) Put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.values) >= m.limit {
		clear(m.values)
	}
	m.values[key] = value
}
