package sqlapp_test

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/sql"
	"github.com/weirstream/weir/sql/sqlapp"
)

func ExampleFiles() {
	shout := sql.Function1("shout", func(s string) (string, error) { return strings.ToUpper(s), nil })
	files := sqlapp.Files(shout)
	// A program would now call cli.Main(files), beside any apps of its own.
	fmt.Println(files.Name)
	// Output: FILE.sql
}
