// Package metrics carries a consumer's metrics from kpartconfluent to kpartprometheus. Those are separate
// modules, so they could not otherwise share anything without making it public.
package metrics

// A Family is the samples that share a name.
type Family struct {
	// Kind is "gauge", "counter" or "histogram".
	Name, Help, Kind string
	Labels           []string
	Samples          []struct {
		Labels []string
		// Value is the sum of a histogram. Buckets has each upper bound, and the observations up to it.
		Value   float64
		Count   uint64
		Buckets [][2]float64
	}
}

// Of reads a *kpartconfluent.OrderedConsumer, at any time and from any goroutine. It walks every buffered key.
// That package sets it when it is loaded.
var Of func(consumer any) ([]Family, error)
