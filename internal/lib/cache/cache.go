// Package cache keeps a bounded number of values that can be worked out again.
package cache

import "sync"

// Map is safe for concurrent use. It starts afresh when it is full.
type Map[K comparable, V any] struct {
	limit int
	weigh func(V) int

	mu     sync.Mutex
	values map[K]V
	weight int
}

// New returns a Map that holds up to limit values.
func New[K comparable, V any](limit int) *Map[K, V] {
	return Weighing[K](limit, func(V) int { return 1 })
}

// Weighing returns a Map whose values weigh up to limit together, or that holds just one.
func Weighing[K comparable, V any](limit int, weigh func(V) int) *Map[K, V] {
	return &Map[K, V]{limit: limit, weigh: weigh, values: map[K]V{}}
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
	if old, found := m.values[key]; found {
		m.weight -= m.weigh(old)
	}
	m.weight += m.weigh(value)
	if m.weight > m.limit {
		clear(m.values)
		m.weight = m.weigh(value)
	}
	m.values[key] = value
}
