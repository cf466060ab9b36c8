package dashboard

import (
	"fmt"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/metrics"
)

const (
	boxWidth, boxHeight = 176, 48
	gapX, gapY          = 40, 14
	margin, heading     = 14, 30
	stageGap            = 26
	labelRunes          = 24
)

// A drawing has a band for each stage, in which records flow from left to right.
type drawing struct {
	Width, Height int
	Bands         []band
	Boxes         []*box
	Arrows        []arrow
}

type band struct {
	Name      string
	Tasks     int32
	Y, Height int
}

type box struct {
	Label, Title string
	X, Y         int
	In, Out      float64
	// Class is "topic" for a step that reads or writes one, and "stateful" for one with a store.
	Class  string
	column int
}

type arrow struct {
	Path    string
	Shuffle bool
}

func draw(g *plan.Graph, counts metrics.Tally, seconds float64) (d drawing) {
	boxes := map[*plan.Node]*box{}
	for _, stage := range g.Stages {
		lanes, tallest := map[int]int{}, 0
		for _, n := range stage.Nodes {
			b := &box{Label: shorten(n.Label), Title: n.Label, In: counts.In[n.Label] / seconds, Out: counts.Out[n.Label] / seconds, Class: classOf(n)}
			for _, parent := range n.Parents {
				b.column = max(b.column, boxes[parent].column+1)
			}
			b.X, b.Y = margin+b.column*(boxWidth+gapX), d.Height+heading+lanes[b.column]*(boxHeight+gapY)
			lanes[b.column]++
			boxes[n], d.Boxes = b, append(d.Boxes, b)
			tallest, d.Width = max(tallest, lanes[b.column]), max(d.Width, b.X+boxWidth+margin)
		}
		height := heading + tallest*(boxHeight+gapY)
		d.Bands = append(d.Bands, band{stage.Name, stage.Partitions, d.Height, height})
		d.Height += height + stageGap
	}
	d.Height -= stageGap
	for _, n := range g.Nodes {
		for _, edge := range n.Edges {
			d.Arrows = append(d.Arrows, across(boxes[n], boxes[edge.To]))
		}
		if n.Kind == plan.Sink && n.Topic.Reader != nil {
			d.Arrows = append(d.Arrows, down(boxes[n], boxes[n.Topic.Reader]))
		}
	}
	return d
}

func classOf(n *plan.Node) string {
	switch {
	case n.Topic != nil:
		return "topic"
	case len(n.Stores) > 0:
		return "stateful"
	}
	return ""
}

func shorten(label string) string {
	if runes := []rune(label); len(runes) > labelRunes {
		return string(runes[:labelRunes-1]) + "…"
	}
	return label
}

func across(from, to *box) arrow {
	x1, y1, x2, y2 := from.X+boxWidth, from.Y+boxHeight/2, to.X, to.Y+boxHeight/2
	return arrow{Path: fmt.Sprintf("M%d %d C%d %d %d %d %d %d", x1, y1, x1+gapX/2, y1, x2-gapX/2, y2, x2, y2)}
}

// down runs along the gap above the reader's band.
func down(from, to *box) arrow {
	x1, x2 := from.X+boxWidth/2, to.X+boxWidth-margin
	return arrow{Path: fmt.Sprintf("M%d %d V%d H%d V%d", x1, from.Y+boxHeight, to.Y-heading-stageGap/2, x2, to.Y), Shuffle: true}
}
