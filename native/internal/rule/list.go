package rule

import (
	"math"
	"math/big"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
)

// Each entry of a list is bound as `subject == entry`, which decides what the subject is read as, and finds the
// mistakes. Most such tests come down to one point of some operand. The points of one operand make a set.

// A point is the one value for which a test of equality holds.
type point struct {
	domain
	// One of these has the value.
	exact    *big.Rat // in the units of the operand's integers
	float    float64
	text     []byte
	constant *operand
}

// A domain is what a point is a value of. The zero domain is that of a test that is no point.
type domain struct {
	kind pointKind
	of   *operand
	// known, unless nil, has the rows for which the answer is known. Otherwise they are those where of has a value.
	known *operand
}

type pointKind int

const (
	pointExact pointKind = iota + 1
	pointFloat
	pointText
	pointTruth  // constant is a boolean
	pointNumber // constant is a number, which is compared as compareNumbers does
	pointNull   // The test is never known.
)

// at notes that a test holds at just one point, if it is one of equality.
func (t test) at(wanted order, p point) test {
	if wanted == equal {
		t.point = p
	}
	return t
}

// Below this many entries, a pass of a range kernel for each is quicker than a look-up.
const minRangeSet = 24

// A group holds the entries of a list that share a domain.
type group struct {
	set
	size  int
	tests []test // the first few
}

// membership binds `subject IN (list)`.
func (b *binder) membership(subject *node, list []*node, negated bool) *predicate {
	b.expect(subject, list[0])
	var parts []*predicate
	var domains []domain
	groups := map[domain]*group{}
	for _, item := range list {
		if p, ok := b.plainPoint(subject, item); ok && groups[p.domain].isSet() {
			groups[p.domain].add(p)
			continue
		}

		t := b.comparison("==", subject, item)
		if t.point.kind == 0 {
			parts = append(parts, t.predicate(negated))
			continue
		}
		if groups[t.point.domain] == nil {
			groups[t.point.domain], domains = &group{set: newSet(t.point.kind)}, append(domains, t.point.domain)
		}
		groups[t.point.domain].include(t)
		if isLiteral(item) {
			delete(b.operands, item) // A long list would hold far more in these than in its set.
		}
	}

	for _, d := range domains {
		for _, t := range groups[d].finish(d) {
			parts = append(parts, t.predicate(negated))
		}
	}
	return join(parts, negated)
}

// plainPoint finds the point of the commonest entries, integers and words, without binding a test for them.
// A long list is bound again for every file.
func (b *binder) plainPoint(subject, item *node) (point, bool) {
	o := b.operands[subject]
	switch {
	case o == nil || o.single != nil:
	case item.op == opNumber && o.class == classExact && o.dim == dimNumber && o.scale == 0:
		n, ok := cell.Int([]byte(item.text))
		return point{domain: domain{kind: pointExact, of: o}, exact: new(big.Rat).SetInt64(n)}, ok
	case item.op == opText && o.class == classText && !isUUIDLiteral(o, item) && !b.standsForDate(o, item):
		return point{domain: domain{kind: pointText, of: o}, text: []byte(item.text)}, true
	}
	return point{}, false
}

// isSet reports whether a group, which may be nil, has grown past needing the tests of its entries.
func (g *group) isSet() bool { return g != nil && g.size >= minRangeSet }

func (g *group) include(t test) {
	g.add(t.point)
	if g.size++; g.size < minRangeSet {
		g.tests = append(g.tests, t)
	}
}

// finish returns the tests that stand for the group's entries.
func (g *group) finish(d domain) []test {
	switch {
	case d.kind == pointNull || g.size == 1:
		return g.tests[:1]
	case g.size < minRangeSet && (d.kind == pointExact || d.kind == pointFloat):
		return g.tests
	}
	members := g.set
	return []test{{run: func(f *frame) (kernel.Mask, kernel.Mask) {
		holds, valid := members.find(f, d.of), f.values(d.of).valid
		if d.known != nil {
			return holds.And(valid), f.values(d.known).valid
		}
		return holds, valid
	}}}
}

// A set holds points of one kind.
type set interface {
	add(point)
	// find returns the rows in which an operand is in the set. Null rows may be among them.
	find(*frame, *operand) kernel.Mask
}

func newSet(kind pointKind) set {
	switch kind {
	case pointExact:
		return exactSet{map[int64]bool{}, map[string]bool{}}
	case pointFloat:
		return floatSet{}
	case pointTruth:
		return &truthSet{}
	case pointNumber:
		return numberSet{}
	}
	return textSet{}
}

type exactSet struct {
	small map[int64]bool
	wide  map[string]bool // those that are not small
}

func (s exactSet) add(p point) {
	if integer := p.exact.Num(); p.exact.IsInt() && integer.IsInt64() {
		s.small[integer.Int64()] = true
	} else if p.exact.IsInt() {
		s.wide[integer.String()] = true
	}
}

func (s exactSet) find(f *frame, o *operand) kernel.Mask {
	v := f.values(o)
	if v.wide == nil {
		return kernel.MaskOf(f.rows, func(row int) bool { return s.small[v.small[row]] })
	}
	return kernel.MaskOf(f.rows, func(row int) bool {
		if integer := v.wide[row]; integer.IsInt64() {
			return s.small[integer.Int64()]
		}
		return s.wide[v.wide[row].String()]
	})
}

// A floatSet leans on Go's maps, in which the two zeros are one key and NaN is never found.
type floatSet map[float64]bool

func (s floatSet) add(p point) { s[p.float] = true }

func (s floatSet) find(f *frame, o *operand) kernel.Mask {
	floats := f.floats(o)
	return kernel.MaskOf(f.rows, func(row int) bool { return s[floats[row]] })
}

type textSet map[string]bool

func (s textSet) add(p point) { s[string(p.text)] = true }

func (s textSet) find(f *frame, o *operand) kernel.Mask {
	v := f.values(o)
	return kernel.MaskOf(f.rows, func(row int) bool { return v.valid.Allows(row) && s[string(v.text(row))] })
}

type truthSet struct{ hasFalse, hasTrue bool }

func (s *truthSet) add(p point) {
	isTrue := p.constant.single.truth.Has(0)
	s.hasFalse, s.hasTrue = s.hasFalse || !isTrue, s.hasTrue || isTrue
}

func (s *truthSet) find(f *frame, o *operand) kernel.Mask {
	truth := f.values(o).truth
	return truth.Clone().And(kernel.Filled(f.rows, s.hasTrue)).Or(
		truth.Clone().Not().And(kernel.Filled(f.rows, s.hasFalse)))
}

// A numberSet files numbers under their nearest float, and looks at digits only where that may not tell them apart.
type numberSet map[float64]*ties

// ties holds the numbers that round to one float.
type ties struct {
	hasFloat bool
	exact    map[string]bool // as fractions
}

func (s numberSet) add(p point) {
	nearest := nearestFloat(p.constant)
	if s[nearest] == nil {
		s[nearest] = &ties{exact: map[string]bool{}}
	}
	s[nearest].hasFloat = s[nearest].hasFloat || p.constant.class == classFloat
	if exact := exactAt(p.constant, p.constant.single, 0); exact != nil {
		s[nearest].exact[exact.String()] = true
	}
}

func (s numberSet) find(f *frame, o *operand) kernel.Mask {
	v, floats := f.values(o), f.floats(o)
	return kernel.MaskOf(f.rows, func(row int) bool {
		found := s[floats[row]]
		if found == nil || !v.valid.Allows(row) {
			return false
		}
		isCoarse := math.Abs(floats[row]) >= maxExactFloat || !found.hasFloat && v.isLong(row)
		return !isCoarse || math.IsInf(floats[row], 0) || found.exact[exactAt(o, v, row).String()]
	})
}
