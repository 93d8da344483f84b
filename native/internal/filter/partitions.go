package filter

import (
	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

func keyFields(keys []target.Key) (fields []arrow.Field) {
	for _, key := range keys {
		field := arrow.Field{Name: key.Name, Type: arrow.BinaryTypes.String}
		if key.Value == nil {
			field.Type = arrow.Null
		}
		fields = append(fields, field)
	}
	return fields
}

// A partitioned is a chunk with the partition keys as further columns.
type partitioned struct {
	*format.Chunk
	keys  *format.Chunk
	first int // the first key's column
	marks func(key int) kernel.Mask
}

func withPartition(chunk *format.Chunk, columns int, keys []target.Key) partitioned {
	return partitioned{chunk, &format.Chunk{Len: chunk.Len, Load: func(i int) *column.Vector {
		if keys[i].Value == nil {
			return column.Own(column.NewNulls(arrow.Null, chunk.Len))
		}
		return column.Repeat(*keys[i].Value, chunk.Len)
	}}, columns, nil}
}

func (c partitioned) Borrow(i int) *column.Vector {
	if i >= c.first {
		return c.keys.Borrow(i - c.first)
	}
	return c.Chunk.Borrow(i)
}

func (c partitioned) Outline(i int) column.Outline {
	if i >= c.first {
		return column.Outline{}
	}
	return c.Chunk.Outline(i)
}

func (c partitioned) Marks(key int) kernel.Mask { return c.marks(key) }

// judge calls fn with the verdicts on a chunk, in which rows that could not be read are rejected too.
func judge(apply func(rule.Rows) *rule.Verdicts, chunk partitioned, fn func(*rule.Verdicts)) {
	_ = chunk.keys.Yield(func(*format.Chunk) error {
		verdicts := apply(chunk)
		defer verdicts.Release()
		for row := range chunk.Flaws {
			verdicts.Rejected.Set(row)
		}
		fn(verdicts)
		return nil
	})
}

// rejectsKeys reports whether rules that name only keys reject every row under them. A rule that cannot
// be judged rejects none, and says why once it is bound to a file.
func rejectsKeys(opener *input.Opener, set *rule.Set, keys []target.Key) (rejected bool) {
	program, err := set.Bind(rule.Scope{
		Name:     "a partition that is pruned",
		Keys:     keyFields(keys),
		Spelling: func(int) cell.Spelling { return cell.Spelling{Locale: opener.Locale} },
	})
	if err != nil {
		return false
	}
	err = fault.Guard(func() error {
		judge(program.Judge, withPartition(&format.Chunk{Len: 1}, 0, keys), func(v *rule.Verdicts) {
			rejected = v.Rejected.Has(0)
		})
		return nil
	})
	if err != nil || !rejected {
		return false
	}
	program.WarnOfCells(&opener.Run.Notes)
	return true
}
