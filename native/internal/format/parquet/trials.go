package parquet

// A trial holds what a column's first pages have shown of the quick ways to compress it.
type trial struct {
	// lowBytes is what chooseLowBytes made of the first page with enough integers.
	lowBytes       int
	lowBytesChosen bool
	codes          literalTrial
}

// Trials spare groups that follow each other from trying the same things again, which is most of the work
// if each has one page a column. They are for one goroutine. The zero value is ready.
type Trials struct {
	byConfig map[*WriterConfig][]trial
}

// NewGroup starts a row group that shares the trials until it is parked.
func (t *Trials) NewGroup(config *WriterConfig) *Group {
	if t.byConfig == nil {
		t.byConfig = map[*WriterConfig][]trial{}
	}
	if t.byConfig[config] == nil {
		t.byConfig[config] = make([]trial, len(config.leaves))
	}
	g := config.NewGroup()
	for i := range g.chunks {
		g.chunks[i].trial = &t.byConfig[config][i]
	}
	return g
}

// compress returns the body of a chunk's page compressed.
func (g *Group) compress(c *chunkEncoder, body []byte, kind int) []byte {
	if g.config.codec != Zstd {
		return g.config.codec.compress(&g.packed, body)
	}
	if c.trial == nil {
		c.trial = &trial{}
	}
	switch {
	case kind == pageData && c.plainPages == 0:
		return c.trial.codes.compress(&g.packed, body)
	case c.physical == typeInt64 && kind == pageDictionary:
		return c.trial.compressInts(&g.packed, body, c.dict.count)
	case c.physical == typeInt64:
		return c.trial.compressInts(&g.packed, body, c.open.present)
	}
	return Zstd.compress(&g.packed, body)
}

// compressInts is Zstd.compress for a page that ends in so many plain integers of 64 bits.
func (t *trial) compressInts(scratch *[]byte, page []byte, ints int) []byte {
	const sample = 4096
	if !t.lowBytesChosen && ints >= sample {
		t.lowBytes, t.lowBytesChosen = chooseLowBytes(scratch, page[len(page)-8*sample:]), true
	}
	// Later values may be unlike the sample. A page that has hardly shrunk is compressed after all.
	if t.lowBytes > 0 && ints > 0 {
		if packed := packInts(scratch, page, ints, t.lowBytes); len(packed) < ints*(t.lowBytes+1) {
			return packed
		}
	}
	return Zstd.compress(scratch, page)
}
