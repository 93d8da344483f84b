package rule

import "fmt"

// Thresholds are the settings of the built-in rules, as text that keeps their exact values.
type Thresholds struct {
	MinPassenger string `json:"min_passenger"`
	MaxPassenger string `json:"max_passenger"`
	MinFare      string `json:"min_fare"`
	MaxSpeed     string `json:"max_speed_mph"`
}

// BuiltIn returns the three taxi rules that apply where the user gives none.
func BuiltIn(t Thresholds) []Rule {
	fare := "fare_amount >= " + t.MinFare
	return []Rule{
		{Name: "passenger_count", Severity: "error",
			Expression: fmt.Sprintf("passenger_count BETWEEN %s AND %s", t.MinPassenger, t.MaxPassenger)},
		{Name: "fare_amount", Severity: "error", Expression: fare},
		{Name: "trip_speed", Severity: "error",
			Expression: "(trip_distance > 0 AND (tpep_dropoff_datetime <= tpep_pickup_datetime OR trip_distance / " +
				"((tpep_dropoff_datetime - tpep_pickup_datetime) / INTERVAL '1 hour') > " +
				t.MaxSpeed + ")) IS NOT TRUE",
			Fallback: "(trip_distance > 0 AND (" + fare + ") IS NOT TRUE) IS NOT TRUE"},
	}
}
