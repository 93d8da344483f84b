package parquet

// A trial holds what a column's first pages have shown of the quick ways to compress it.
type trial struct {
	// lowBytes is what chooseLowBytes made of the first page with enough integers.
	lowBytes       int
	lowBytesChosen bool
	codes, plain   literalTrial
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
	isCoded, values := kind == pageData && c.plainPages == 0, c.open.present
	if kind == pageDictionary {
		values = c.dict.count
	}
	if c.physical == typeInt64 && !isCoded {
		if packed := c.trial.packInts(&g.packed, body, values); packed != nil {
			return packed
		}
	}

	switch {
	case kind == pageDictionary:
		return Zstd.compress(&g.packed, body)
	case isCoded && len(body) < minHuffmanBytes: // Setting ZSTD up would take longest, and save a few bytes.
		return packLiterals(&g.packed, body)
	case isCoded:
		return c.trial.codes.compress(&g.packed, body)
	}
	return c.trial.plain.compress(&g.packed, body)
}

// packInts is Zstd.compress for a page that ends in so many plain integers of 64 bits, or nil if it would not pay.
func (t *trial) packInts(scratch *[]byte, page []byte, ints int) []byte {
	const sample = 4096
	if !t.lowBytesChosen && ints >= sample {
		t.lowBytes, t.lowBytesChosen = chooseLowBytes(scratch, page[len(page)-8*sample:]), true
	}
	if t.lowBytes == 0 || ints == 0 {
		return nil
	}
	// Later values may be unlike the sample, and then hardly shrink.
	if packed := packInts(scratch, page, ints, t.lowBytes); len(packed) < ints*(t.lowBytes+1) {
		return packed
	}
	return nil
}
