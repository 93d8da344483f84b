package input_test

import (
	"bytes"
	"slices"
	"testing"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
)

// FuzzDeletions compares a slice of a table's file with leaving out the rows of a bitmap one by one.
func FuzzDeletions(f *testing.F) {
	f.Add([]byte{0b101}, uint16(1), uint8(3))
	f.Add(bytes.Repeat([]byte{0xff}, 40), uint16(100), uint8(200))
	f.Add(bytes.Repeat([]byte{1}, 126), uint16(0), uint8(0))
	opener, file := tableFile(f, i64)
	all, err := read(opener, file, format.Request{})
	if err != nil {
		f.Fatal(err)
	}

	f.Fuzz(func(t *testing.T, bitmap []byte, from uint16, count uint8) {
		var live []string
		for row, text := range all {
			if row/8 >= len(bitmap) || bitmap[row/8]>>(row%8)&1 == 0 {
				live = append(live, text)
			}
		}
		isPastEnd := slices.ContainsFunc(bitmap[min(len(bitmap), storedRows/8):], func(b byte) bool { return b != 0 })

		first, end := int(from), int(from)+int(count)+1
		file.Deleted = compressed(kernel.FromBitmap(bitmap, 0, 8*len(bitmap)))
		got, err := read(opener, file, format.Request{From: int64(first), To: int64(end)})
		if isPastEnd != fault.Is(err, fault.Unreadable) {
			t.Fatal(isPastEnd, err)
		}
		if want := live[min(first, len(live)):min(end, len(live))]; !isPastEnd && !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v, with %v", got, want, err)
		}
	})
}
