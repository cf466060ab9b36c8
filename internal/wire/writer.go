package wire

import (
	"strconv"
	"strings"
)

// WriterHeader marks the records that an app writes to a topic that it also reads. A
// replay writes those again, so it must tell them from other producers'.
const WriterHeader = "weir-writer"

// A Writer is one generation of an app. The zero Writer is unknown.
type Writer struct {
	App        string
	Generation int
}

func (w Writer) String() string {
	if w.App == "" {
		return ""
	}
	return w.App + "/" + strconv.Itoa(w.Generation)
}

// ParseWriter reads what String wrote.
func ParseWriter(text string) Writer {
	app, number, _ := strings.Cut(text, "/")
	generation, err := strconv.Atoi(number)
	if err != nil {
		return Writer{}
	}
	return Writer{app, generation}
}
