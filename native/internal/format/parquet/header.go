package parquet

// decodePage reads a PageHeader.
func decodePage(d *decoder) page {
	p := page{crc: -1, levelEncoding: encodingRLE}
	for id := range d.fields() {
		switch id {
		case headerType:
			p.kind = d.i32()
		case headerUncompressedPageSize:
			p.rawSize = d.i32()
		case headerCompressedPageSize:
			p.size = d.i32()
		case headerCRC:
			p.crc = int64(uint32(d.int()))
		case headerDataPage:
			p.decodeDataHeader(d)
		case headerDictionaryPage:
			p.decodeDictionaryHeader(d)
		case headerDataPageV2:
			p.decodeDataHeaderV2(d)
		}
	}
	return p
}

func (p *page) decodeDataHeader(d *decoder) {
	for id := range d.fields() {
		switch id {
		case dataNumValues:
			p.values = d.i32()
		case dataEncoding:
			p.encoding = d.i32()
		case dataDefinitionLevelEncoding:
			p.levelEncoding = d.i32()
		}
	}
}

func (p *page) decodeDictionaryHeader(d *decoder) {
	for id := range d.fields() {
		switch id {
		case dictionaryNumValues:
			p.values = d.i32()
		case dictionaryEncoding:
			p.encoding = d.i32()
		}
	}
}

func (p *page) decodeDataHeaderV2(d *decoder) {
	for id := range d.fields() {
		switch id {
		case dataV2NumValues:
			p.values = d.i32()
		case dataV2Encoding:
			p.encoding = d.i32()
		case dataV2DefinitionLevelsByteLength:
			p.levelBytes += d.i32()
		case dataV2RepetitionLevelsByteLength:
			p.repetitionBytes = d.i32()
			p.levelBytes += p.repetitionBytes
		case dataV2IsCompressed:
			p.stored = !d.bool()
		}
	}
}
