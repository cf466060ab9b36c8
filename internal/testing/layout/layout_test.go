package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weirstream/weir/"

// layers has the folders from the bottom up. A package may import its own layer and those
// below. A path that is listed itself is not part of its parent's layer.
var layers = [][]string{
	{"internal/host", "internal/wire", "internal/value", "internal/exact", "internal/task/retryable"},
	{"config", "codec", "internal/capture", "internal/schemas", "internal/storage"},
	{"internal/state"},
	{"internal/plan"},
	{"internal/task"},
	{"internal/kafka"},
	{"internal/group"},
	{"internal/manifest", "internal/restore"},
	{"internal/move"},
	{"internal/engine/core"},
	{"internal/engine"},
	{"internal/serve"},
	{"internal/instance", "kstore"},
	{"internal/relation"},
	{"processor"},
	{"internal/timeorder"},
	{"windows", "processor/patterns", "tables", "redissink", "sqlsink", "query", "feed"},
	{"internal/command", "sql"},
	{"cmd/cli"},
	{"sql/sqlapp"},
	{"apps", "examples"},
	{"cmd/weir", "internal/testing", "processor/processortest", "sql/internal/sqltest", "integration"},
}

func layerOf(t *testing.T, pkg string) int {
	for folder := pkg; folder != "."; folder = path.Dir(folder) {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folder) }); i >= 0 {
			return i
		}
	}
	t.Fatalf("%s is in no layer", pkg)
	return 0
}

// eachFile visits the code that is not a test.
func eachFile(t *testing.T, visit func(pkg, name string, file *ast.File)) {
	root, visited := os.DirFS("../../.."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata", entry.Name() == ".git" && entry.IsDir(): // in a worktree it is a file
			return fs.SkipDir
		case path.Ext(name) != ".go", strings.HasSuffix(name, "_test.go"), path.Dir(name) == ".":
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../../"+name, nil, parser.SkipObjectResolution)
		if err == nil {
			visited++
			visit(path.Dir(name), name, file)
		}
		return err
	})
	if err != nil || visited < 100 {
		t.Fatalf("%d files were read: %v", visited, err)
	}
}

func importsOf(file *ast.File) (imports []string) {
	for _, spec := range file.Imports {
		imports = append(imports, strings.Trim(spec.Path.Value, `"`))
	}
	return imports
}

func TestImportsPointDown(t *testing.T) {
	eachFile(t, func(pkg, name string, file *ast.File) {
		for _, imported := range importsOf(file) {
			if other, ours := strings.CutPrefix(imported, module); ours && layerOf(t, other) > layerOf(t, pkg) {
				t.Errorf("%s imports %s, which is above it", name, other)
			}
		}
	})
}

var (
	// simulated packages wait, and read the clock, only through a host.Host.
	simulated = []string{
		"internal/engine", "internal/group", "internal/group/commit", "internal/kafka", "internal/manifest", "internal/restore", "internal/task/async",
		"internal/task/memo", "internal/move", "internal/move/cut", "internal/move/migrate",
	}
	// pure ones do not even that.
	pure = []string{"internal/engine/core", "internal/group/assign", "internal/group/grouptime", "internal/task"}
)

func TestTheSimulatorSeesEveryWait(t *testing.T) {
	unseen := []string{
		"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc", "time.NewTimer", "time.NewTicker",
		"context.WithTimeout", "context.WithDeadline", "context.AfterFunc", "sync.WaitGroup", "host.Real", "host.System",
	}
	eachFile(t, func(pkg, name string, file *ast.File) {
		if !slices.Contains(simulated, pkg) && !slices.Contains(pure, pkg) {
			return
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt, *ast.SelectStmt, *ast.ChanType:
				t.Errorf("%s has a %T", name, node)
			case *ast.SelectorExpr:
				if used := types.ExprString(node); slices.Contains(unseen, used) || slices.Contains(pure, pkg) && hasIO(used) {
					t.Errorf("%s uses %s", name, used)
				}
			}
		}
	})
}

func hasIO(name string) bool {
	return slices.Contains([]string{"kafka.Cluster", "kmsg.Requestor", "group.Member", "sync.Mutex"}, name)
}

// Below these, each part is given just the settings that it reads.
func TestOnlyTheEdgesTakeAllTheSettings(t *testing.T) {
	edges := []string{"internal/engine/engine.go", "internal/task/policy.go"}
	eachFile(t, func(pkg, name string, file *ast.File) {
		if !slices.Contains(simulated, pkg) && !slices.Contains(pure, pkg) || slices.Contains(edges, name) {
			return
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && types.ExprString(selector) == "config.Settings" {
				t.Errorf("%s takes config.Settings", name)
			}
		}
	})
}
