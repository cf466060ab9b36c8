package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/printer"
)

func (p *program) describeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "describe APP", Short: "Print an app's topology, stores, topics and parameters"}
	format := cmd.Flags().String("format", "text", "`KIND` of description: text or mermaid")
	return p.onApp(appCommand{Command: cmd, takesScripts: true, worksOffline: true, run: func(ctx context.Context, c *call) error {
		if err := c.locateIfRun(ctx); err != nil {
			return err
		}
		var out strings.Builder
		switch *format {
		case "text":
			c.describeAsText(&out)
		case "mermaid":
			describeAsMermaid(&out, c.graph)
		default:
			return usagef("--format %q is not text or mermaid", *format)
		}
		for line := range strings.Lines(out.String()) {
			if _, err := fmt.Fprintln(p.stdout, strings.TrimRight(line, " \n")); err != nil {
				return err
			}
		}
		return nil
	}})
}

// locateIfRun gives the graph the arrangement that it has on a cluster, if one is given.
func (c *call) locateIfRun(ctx context.Context) error {
	if len(c.Brokers) == 0 {
		return nil
	}
	client, err := franz.Connect(ctx, &c.Settings)
	if err != nil {
		return err
	}
	defer client.Close()
	stored, err := manifest.Read(ctx, client, c.graph.App)
	if err == nil && stored.Manifest != nil {
		_, err = manifest.Locate(ctx, client, c.graph, c.Abandon)
	}
	return err
}

func placementOf(t *plan.Topic) string {
	switch {
	case t.Carrier != nil:
		return "carried through " + t.Carrier.Kafka + ": " + t.WhyCarried
	case t.IsChecked() && t.Home.Width == 0:
		return "direct for as long as each key is at its home"
	case t.IsChecked():
		return "direct: its keys are placed by " + t.Home.Rules().String()
	case t.Loops():
		return "read in order, by a stage that also feeds it, which is slow"
	case t.Shelf != nil:
		return "read in order"
	}
	return ""
}

func (c *call) describeAsText(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	section := func(title string, rows [][]string) {
		if len(rows) > 0 {
			fmt.Fprintf(w, "\n%s\n", title)
		}
		for _, row := range rows {
			for _, cell := range row {
				fmt.Fprint(w, "\t", printer.Escape(cell))
			}
			fmt.Fprintln(w)
		}
	}
	fmt.Fprintln(w, strings.TrimSuffix(c.app.Name+": "+c.app.Summary, ": "))
	if c.script != nil {
		for line := range strings.SplitSeq("\n"+strings.TrimSpace(c.script.Plan), "\n") {
			fmt.Fprintln(w, printer.Escape(line))
		}
	}
	for _, stage := range c.graph.Stages {
		section("Stage "+stage.Name, rowsOf(stage.Nodes, func(n *plan.Node) []string { return []string{n.Label, destinations(n)} }))
	}
	section("Stores", rowsOf(c.graph.Stores, func(s *plan.Store) []string {
		if s.Source != nil {
			return []string{s.Name, "on every instance, loaded from " + s.Source.Kafka}
		}
		return []string{s.Name, "in stage " + s.Stage.Name, cmp.Or(s.Bound, s.Settings)}
	}))
	section("Topics", rowsOf(slices.Concat(c.graph.Topics, c.graph.Families()), func(t *plan.Topic) []string { return []string{t.Kafka, c.purposeOf(t), placementOf(t)} }))
	section("Parameters, with their defaults", rowsOf(c.app.Params, func(p feed.Param) []string { return []string{p.Name, p.Default, p.Help} }))
}

func rowsOf[T any](items []T, row func(T) []string) (rows [][]string) {
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return rows
}

func destinations(n *plan.Node) string {
	var to []string
	for _, edge := range n.Edges {
		to = append(to, edge.To.Label+strings.TrimSuffix(" ("+edge.Output+")", " ()"))
	}
	if n.Kind == plan.Sink {
		to = append(to, n.Topic.Kafka)
	}
	return "-> " + cmp.Or(strings.Join(to, ", "), "nothing")
}

func (c *call) purposeOf(t *plan.Topic) string {
	switch {
	case t.Role == plan.Repartition:
		return "repartition"
	case t.Role == plan.Changelog:
		return "changelog"
	case t.Role == plan.Backup:
		return "backups of the offsets"
	case t.Family != nil:
		return "outputs, of which each record chooses one"
	case t == c.graph.DeadLetters:
		return "dead letters"
	case t == c.graph.Late:
		return "late records"
	case t.IsInput() && c.isOutput(t):
		return "input and output"
	case t.IsInput():
		return "input"
	}
	return "output"
}

func describeAsMermaid(w io.Writer, g *plan.Graph) {
	fmt.Fprintln(w, "flowchart TD")
	for i, stage := range g.Stages {
		fmt.Fprintf(w, "  subgraph stage%d[%s]\n", i, mermaidText("stage "+stage.Name))
		for _, n := range stage.Nodes {
			fmt.Fprintf(w, "    n%d(%s)\n", n.ID, mermaidText(n.Label))
		}
		fmt.Fprintln(w, "  end")
	}
	for i, t := range slices.Concat(g.Topics, g.Families()) {
		if t.Reader != nil || len(t.Writers) > 0 {
			fmt.Fprintf(w, "  t%d[[%s]]\n", i, mermaidText(t.Kafka))
		}
		for _, writer := range t.Writers {
			fmt.Fprintf(w, "  n%d --> t%d\n", writer.ID, i)
		}
		if t.Reader != nil {
			fmt.Fprintf(w, "  t%d --> n%d\n", i, t.Reader.ID)
		}
	}
	for i, s := range g.Stores {
		fmt.Fprintf(w, "  s%d[(%s)]\n", i, mermaidText(s.Name))
		if s.Source != nil && s.Source.Reader != nil {
			fmt.Fprintf(w, "  n%d -.- s%d\n", s.Source.Reader.ID, i)
		}
	}
	for _, n := range g.Nodes {
		for _, edge := range n.Edges {
			arrow := "-->"
			if edge.Output != "" {
				arrow += "|" + mermaidText(edge.Output) + "|"
			}
			fmt.Fprintf(w, "  n%d %s n%d\n", n.ID, arrow, edge.To.ID)
		}
		for _, s := range slices.Concat(n.Stores, n.Globals) {
			fmt.Fprintf(w, "  n%d -.- s%d\n", n.ID, slices.Index(g.Stores, s))
		}
	}
}

var mermaidEntities = strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;", "%", "#37;")

func mermaidText(text string) string {
	return `"` + mermaidEntities.Replace(printer.Escape(text)) + `"`
}
