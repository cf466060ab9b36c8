package manifest

import "strings"

const restoreAsItWas = "restore the savepoint with the version that it was taken of"

// A replay works out the app's own state afresh, and a run finishes its work. Neither changes a savepoint.
var savepointFixes = strings.NewReplacer(
	replayQuery, "restore the savepoint with the text that it was taken of, or give another savepoint",
	finishFirst, restoreAsItWas+", and run that with --until-end first",
	rebuild, restoreAsItWas,
	"run `replay --from earliest` to rebuild the state", restoreAsItWas,
)

// OfSavepoint rewords the refusal of a version, where the state is a savepoint's. Any other error stays as it is.
func OfSavepoint(err error) error {
	if err == nil {
		return nil
	}
	text := savepointFixes.Replace(err.Error())
	if text == err.Error() {
		return err
	}
	return refuse("the savepoint does not fit this version: %s", text)
}
