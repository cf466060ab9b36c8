package bench

import (
	"math"
	"time"
)

// A Result is what one cell measured. All but recovery and accuracy are of the steady phase.
type Result struct {
	Name       string     `json:"name"`
	Cell       Cell       `json:"cell"`
	Latency    *Latency   `json:"latency"` // nil if there was no result
	Throughput Throughput `json:"throughput"`
	Resources  Resources  `json:"resources"`
	Recovery   Recovery   `json:"recovery"`
	Accuracy   Accuracy   `json:"accuracy"`
}

// Latency runs from the scheduled time of the input that caused a result until a reader
// of committed records has that result.
type Latency struct {
	Results int64   `json:"results"`
	P50     float64 `json:"p50_ms"`
	P90     float64 `json:"p90_ms"`
	P99     float64 `json:"p99_ms"`
	P999    float64 `json:"p99_9_ms"`
}

// Throughput counts input records.
type Throughput struct {
	Sent      float64 `json:"sent_per_s"`
	Committed float64 `json:"records_per_s"`
}

// Resources adds up the instances'.
type Resources struct {
	Cores      float64 `json:"cores"`
	PeakRSS    float64 `json:"peak_rss_mb"`
	Disk       float64 `json:"disk_mb"`
	KafkaBytes float64 `json:"kafka_bytes_per_s"`
	RedisBytes float64 `json:"redis_bytes_per_s"`
}

// Recovery is timed from the kill.
type Recovery struct {
	// Output is until the first result of input that was sent after it or, failing that, of any.
	Output  *float64 `json:"output_ms"`
	Backlog float64  `json:"backlog_gone_ms"`
	// UnderLoad is false if the backlog went only because the load had ended.
	UnderLoad bool `json:"under_load"`
}

// Accuracy compares the results with those of a run that had no fault.
type Accuracy struct {
	Expected   int64 `json:"expected"`
	Lost       int64 `json:"lost"`
	Duplicated int64 `json:"duplicated"`
	Wrong      int64 `json:"wrong"`
}

// A Row is a result's main figures, for a table.
type Row struct {
	Cell       string   `json:"cell"`
	Records    float64  `json:"records_per_s"`
	P50        *float64 `json:"p50_ms"`
	P99        *float64 `json:"p99_ms"`
	P999       *float64 `json:"p99_9_ms"`
	Cores      float64  `json:"cores"`
	PeakRSS    float64  `json:"rss_mb"`
	Output     *float64 `json:"resumed_ms"`
	Backlog    float64  `json:"caught_up_ms"`
	Lost       int64    `json:"lost"`
	Duplicated int64    `json:"duplicated"`
	Wrong      int64    `json:"wrong"`
}

// Row returns the main figures.
func (r Result) Row() Row {
	row := Row{
		Cell: r.Name, Records: r.Throughput.Committed, Cores: r.Resources.Cores, PeakRSS: r.Resources.PeakRSS,
		Output: r.Recovery.Output, Backlog: r.Recovery.Backlog, Lost: r.Accuracy.Lost, Duplicated: r.Accuracy.Duplicated, Wrong: r.Accuracy.Wrong,
	}
	if r.Latency != nil {
		row.P50, row.P99, row.P999 = &r.Latency.P50, &r.Latency.P99, &r.Latency.P999
	}
	return row
}

func milliseconds(d time.Duration) float64 { return float64(d.Milliseconds()) }

func hundredths(n float64) float64 { return math.Round(100*n) / 100 }
