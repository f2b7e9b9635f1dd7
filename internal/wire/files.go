package wire

import (
	"reflect"

	"github.com/refit-project/refit/internal/source"
)

// DirOf returns the Dir field of the payload that p points to, or nil. Each worker
// must locate it for itself. It is found by name, so that no new payload is missed.
func DirOf[P any](p *P) *source.Dir {
	if payload := reflect.ValueOf(p).Elem(); payload.Kind() == reflect.Struct {
		if field := payload.FieldByName("Dir"); field.IsValid() {
			dir, _ := reflect.TypeAssert[*source.Dir](field.Addr())
			return dir
		}
	}
	return nil
}
