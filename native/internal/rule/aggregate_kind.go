package rule

import "basalticred/native/internal/fault"

// A valueKind is the type of an aggregate's values, in a form that travels. It is zero for null and for counts.
type valueKind struct {
	Class class     `json:"class"`
	Dim   dimension `json:"dimension"`
	Scale int       `json:"scale"`
	Zone  string    `json:"zone"`
	// FromText is set for values that were read from text.
	FromText bool `json:"from_text"`
	// Loose is as in operand. Single is set for floats of 32 bits, and Date for instants that are whole days.
	Loose  bool `json:"loose"`
	Single bool `json:"single"`
	Date   bool `json:"date"`
}

func kindOf(o *operand, fromText bool) valueKind {
	return valueKind{
		Class: o.class, Dim: o.dim, Scale: o.scale, Zone: o.zone, FromText: fromText, Loose: o.loose,
		Single: o.floatBits() == 32, Date: o.isDate,
	}
}

// family names the kinds that go together.
func (k valueKind) family() string {
	switch {
	case k.Class == classText || k.FromText:
		return "text"
	case k.Zone != "":
		return "a timestamp with a time zone"
	}
	return "a " + string(k.Dim)
}

// union returns the kind of the values of two files together.
func (k valueKind) union(other valueKind) valueKind {
	if k.Zone != other.Zone {
		k.Zone = "UTC"
	}
	k.Class, k.Scale = max(k.Class, other.Class), max(k.Scale, other.Scale)
	k.Loose, k.Single, k.Date = k.Loose && other.Loose, k.Single && other.Single, k.Date && other.Date
	return k
}

var oneType = "Give the column one type with " + fault.Option("column_types", "")
