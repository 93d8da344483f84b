package store

import (
	"context"
	"slices"
	"sync"

	"basalticred/native/internal/task"
)

// A Cache is a store for a call that opens its files twice: first to look at them all, and then to
// read them. It keeps what the first look has read, such as a footer, so that no request is repeated.
type Cache struct {
	Store
	run *task.Run

	mu      sync.Mutex
	filling bool
	size    int64 // reserved
	kept    map[cacheKey][]extent
}

type cacheKey struct {
	key     string
	version Version
}

type extent struct {
	offset int64
	data   []byte
}

// A larger read is of rows, and not of what describes them.
const maxCachedRead = 1 << 20

// NewCache returns a cache that is being filled.
func NewCache(run *task.Run, s Store) *Cache {
	return &Cache{Store: s, run: run, filling: true, kept: map[cacheKey][]extent{}}
}

// Freeze ends the first look. From now on nothing is added, and opening a file takes it out of the cache.
func (c *Cache) Freeze() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.filling = false
}

// Release gives the cache's memory back to the run.
func (c *Cache) Release() { c.run.Unreserve(c.size) }

// Open implements Store.
func (c *Cache) Open(ctx context.Context, key string, expected *Version) (Object, error) {
	object, err := c.Store.Open(ctx, key, expected)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	id := cacheKey{key, object.Version()}
	cached := &cachedObject{Object: object, cache: c, id: id, earlier: c.kept[id], filling: c.filling}
	if !c.filling {
		delete(c.kept, id)
	}
	return cached, nil
}

func (c *Cache) keep(id cacheKey, offset int64, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The cache takes at most half of what can be reserved, as fetching ahead gains more.
	if size := int64(len(data)); c.size+size <= c.run.Budget/16 && c.run.Reserve(size) {
		c.size += size
		c.kept[id] = append(c.kept[id], extent{offset, slices.Clone(data)})
	}
}

type cachedObject struct {
	Object
	cache   *Cache
	id      cacheKey
	earlier []extent
	filling bool
}

func (o *cachedObject) Read(ctx context.Context, dst []byte, offset int64) error {
	for _, e := range o.earlier {
		if at := offset - e.offset; at >= 0 && at+int64(len(dst)) <= int64(len(e.data)) {
			copy(dst, e.data[at:])
			return nil
		}
	}
	err := o.Object.Read(ctx, dst, offset)
	if err == nil && o.filling && len(dst) <= maxCachedRead {
		o.cache.keep(o.id, offset, dst)
	}
	return err
}
