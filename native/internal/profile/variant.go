package profile

import (
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/aggregate"
	"basalticred/native/internal/column"
	"basalticred/native/internal/mem"
)

// A variant is a column in one of the types that its files give it. One of its sketches stays empty.
type variant struct {
	First place
	// IsKey is set if any file has it as a partition key, and Varies if any has two values of it.
	IsKey, Varies bool
	// Present counts the rows that are not null. The sketches leave out those that are NaN.
	Present int64
	Words   sketch[int64]
	Texts   sketch[string]
	Sum     aggregate.State
	// Schema holds field, while the variant is packed.
	Schema []byte

	field  arrow.Field
	coding coding
}

func newVariant(field arrow.Field, room int) *variant {
	v := &variant{}
	v.setField(field)
	v.Words.Room, v.Words.MostPlaces = room, room/countedPart
	v.Texts.Room, v.Texts.MostPlaces = room, room/countedPart
	if v.coding.layout == texts { // Text is larger, and has no quantiles to keep exact.
		v.Texts.Room /= 8
	}
	return v
}

func (v *variant) setField(field arrow.Field) {
	v.field, v.coding = field, codingOf(column.ValueType(field.Type), column.IsUUID(field))
	v.Words.hash, v.Words.keep = v.coding.hashWord, func(k int64) int64 { return k }
	v.Texts.hash, v.Texts.keep = v.coding.hashText, strings.Clone
}

func (v *variant) merge(other *variant) {
	if other.First.compare(v.First) < 0 {
		v.First = other.First
	}
	v.IsKey, v.Varies = v.IsKey || other.IsKey, v.Varies || other.Varies
	v.Present += other.Present
	v.Words.merge(&other.Words)
	v.Texts.merge(&other.Texts)
	v.Sum.Merge(aggregate.Sum, other.Sum)
}

// A sampler finishes the adding of a vector, once the ranks of its rows are known.
type sampler func(ranks []uint8)

// add counts a vector that is coded or plain. It must live until the sampler has been called.
func (v *variant) add(vector *column.Vector) sampler {
	if v.coding.family == Nulls {
		return func([]uint8) {}
	}
	e := entriesOf(vector)
	defer e.release()
	v.Present += e.rows
	if e.rows == 0 {
		return func([]uint8) {}
	}

	switch data := e.data; v.coding.layout {
	case integers:
		values, _ := column.Ints(data)
		if v.coding.family == Numbers {
			v.addIntegers(values, e)
		}
		return feed(&v.Words, e, func(i int) (int64, bool) { return values[i], true }, nil)
	case floats:
		values := column.Floats(data)
		withOccurring(values, e, func(values []float64) {
			v.Sum.Merge(aggregate.Sum, aggregate.OfFloats(aggregate.Sum, values, e.weights))
		})
		return feed(&v.Words, e, func(i int) (int64, bool) { return floatKey(values[i]), values[i] == values[i] }, nil)
	case booleans:
		values := column.Bools(data).Words()
		return feed(&v.Words, e, func(i int) (int64, bool) { return int64(values[i/64] >> (i % 64) & 1), true }, nil)
	case wide:
		return v.addWide(e)
	case texts:
		text := column.Texts(data)
		return feed(&v.Texts, e, func(i int) (string, bool) { return mem.String(text(i)), true }, shorten)
	}
	return func([]uint8) {}
}

func (v *variant) addIntegers(values []int64, e entries) {
	withOccurring(values, e, func(values []int64) {
		v.Sum.Merge(aggregate.Sum, aggregate.OfIntegers(aggregate.Sum, values, e.weights, v.coding.scale))
	})
}

func (v *variant) addWide(e entries) sampler {
	if values, fit := column.Ints(e.data); fit {
		v.addIntegers(values, e)
	} else {
		values := make([]*big.Int, e.count)
		for n := range values {
			values[n] = column.BigInt(e.data, e.index(n))
		}
		v.Sum.Merge(aggregate.Sum, aggregate.OfBigIntegers(aggregate.Sum, values, e.weights, v.coding.scale))
	}

	raw, width := column.Raw(e.data), column.Width(v.coding.stored)
	keys := make([]byte, e.data.Len()*width)
	for at := 0; at < len(keys); at += width {
		v.coding.wideKey(keys[at:at+width], raw[at:at+width])
	}
	return feed(&v.Texts, e, func(i int) (string, bool) { return mem.String(keys[i*width:][:width]), true }, nil)
}

// entries are the values that occur in a vector: each of its dictionary's once, or else each row's.
type entries struct {
	vector *column.Vector
	data   arrow.ArrayData
	// indices says which count elements of data occur, unless all do. weights says how often, unless once.
	indices []uint32
	weights aggregate.Weights
	count   int
	rows    int64
}

func entriesOf(vector *column.Vector) entries {
	e := entries{vector: vector, data: vector.Data}
	if vector.Data == nil {
		tally := vector.Tally()
		e.data, e.indices, e.weights = vector.Dict.Values, mem.Get[uint32](len(tally)), tally
		for code, rows := range tally[:vector.Dict.Len()] {
			e.indices[e.count], e.weights[e.count] = uint32(code), rows
			e.count += int(min(rows, 1))
			e.rows += int64(rows)
		}
		e.weights = e.weights[:e.count]
		return e
	}

	if valid := vector.Validity(); valid.IsNil() {
		e.count = vector.Rows()
	} else {
		e.indices = mem.Get[uint32](vector.Rows())
		for row := range valid.Ones() {
			e.indices[e.count] = uint32(row)
			e.count++
		}
	}
	e.rows = int64(e.count)
	return e
}

func (e *entries) release() {
	mem.Put(e.indices)
	mem.Put(e.weights)
}

func (e *entries) index(n int) int {
	if e.indices == nil {
		return n
	}
	return int(e.indices[n])
}

// withOccurring calls fn with those of values that occur.
func withOccurring[T int64 | float64](values []T, e entries, fn func([]T)) {
	if e.indices == nil {
		fn(values)
		return
	}
	picked := mem.Get[T](e.count)
	defer mem.Put(picked)
	for n := range picked {
		picked[n] = values[e.indices[n]]
	}
	fn(picked)
}

// feed adds entries to a sketch. keyAt takes an index into their data, and reports false for NaN.
// short, unless nil, is applied to every key but the bounds.
func feed[K key](s *sketch[K], e entries, keyAt func(int) (K, bool), short func(K) K) sampler {
	var least, greatest K
	var values int64
	count, flush := counterOf(s, e.count)
	for n := range e.count {
		k, ok := keyAt(e.index(n))
		if !ok {
			continue
		}
		if values == 0 || k < least {
			least = k
		}
		if values == 0 || k > greatest {
			greatest = k
		}

		rows := int64(1)
		if e.weights != nil {
			rows = int64(e.weights[n])
		}
		if short != nil {
			k = short(k)
		}
		count(k, rows)
		values += rows
	}
	flush()
	s.widen(values, least, greatest)

	codes, valid := e.vector.Codes, e.vector.Validity()
	return func(ranks []uint8) {
		for row, rank := range ranks {
			if rank < s.Level || !valid.Allows(row) {
				continue
			}
			if codes != nil {
				row = int(codes[row])
			}
			if k, ok := keyAt(row); ok {
				if short != nil {
					k = short(k)
				}
				s.sample(s.keep(k), rank)
			}
		}
	}
}
