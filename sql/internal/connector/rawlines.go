package connector

import (
	"bufio"
	"strings"

	"github.com/weirstream/weir/sql/internal/format/file"
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

// takesAsItStands reports whether each line of a file is a value of the format raw, as in a log.
// That is so unless the file says that it has rows, by its name or by naming the column.
func (t *Table) takesAsItStands(name string, text *bufio.Reader) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".gz")
	if t.value.name.Value != "raw" || t.key != nil || strings.HasSuffix(name, ".csv") || strings.HasSuffix(name, ".tsv") {
		return false
	}
	column := t.value.row.Fields[0]
	if !column.Type.IsText() && !column.Type.IsBytes() {
		return false
	}
	first, isNamed := file.FirstLine(text), false
	notObject := scan.Object(first, func(member, _ string) { isNamed = isNamed || member == column.Name })
	if notObject == nil {
		return !isNamed
	}
	_, notHeader := file.NewCSV(strings.NewReader(first), t.value.row, nil, t.Zone)
	return notHeader != nil
}

func (l *loader) sendText(line []byte) error {
	l.row[l.table.value.columns[0]] = types.Value{S: string(line)}
	return l.sendRow()
}
