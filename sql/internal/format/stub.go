package format

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/sql/internal/types"
)

// JSON returns the format json with its default options.
func JSON(row *types.Type) Plain { panic("to come") }

// SplitArray returns the elements of a JSON array.
func SplitArray(src []byte) ([][]byte, error) { panic("to come") }

func RowCodec(row *types.Type) codec.Codec[types.Row] { panic("to come") }
func KeyCodec(row *types.Type) codec.Codec[types.Key] { panic("to come") }

var Identities codec.Codec[types.Key]

func AppendJSON(dst []byte, t *types.Type, v types.Value) []byte { panic("to come") }
