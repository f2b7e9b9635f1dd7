package contract

import (
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/spec"
)

const goldenFile = "testdata/formats.txt"

var update = flag.Bool("update", false, "add what is new to "+goldenFile)

// otherRoots has what is stored, and is no activity's input or result.
type otherRoots struct {
	Lock       envelope[LockMark]
	Node       envelope[NodeMark]
	Revision   envelope[RevisionMark]
	Unfinished Unfinished
	Vacancy    VacancyRecord

	Claim  StateRecord[WorkClaim]
	Result StateRecord[WorkResult]
	Ports  LocalPorts

	ListLogs ListLogs
	LogList  LogList
	ReadLog  ReadLog
	LogPage  LogPage

	Heartbeat   Heartbeat
	Window      WindowOpening
	ChildResult Result
	Progress    Progress
	Attendance  Attendance
	Activity    ActivityReport
	Status      spec.Status
	Steer       spec.Steer
	Repair      spec.Repair
	Repaired    spec.Repaired

	FleetProgress FleetProgress
	Member        Member
	MemberReport  MemberReport
	WaveSoakInput WaveSoakInput
	WaveSoaked    WaveSoaked
}

// The golden file has a line for each activity, stored field and stored word. Users hold data in
// these shapes, so -update only adds lines. Edit one by hand only to follow a Go type's new name.
func TestStoredFormatsOnlyGrow(t *testing.T) {
	golden, err := os.ReadFile(goldenFile)
	require.NoError(t, err)
	pinned := strings.FieldsFunc(string(golden), func(r rune) bool { return r == '\n' || r == '\r' })
	today := describeFormats(t)

	for _, line := range pinned {
		if !today.lines[line] {
			t.Errorf("users have stored this, and it has changed or gone: %s", line)
		}
	}
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(today.lines)), func(line string) bool { return slices.Contains(pinned, line) })
	if *update {
		all := slices.Sorted(slices.Values(slices.Concat(pinned, added)))
		require.NoError(t, os.WriteFile(goldenFile, []byte(strings.Join(all, "\n")+"\n"), 0o644))
		return
	}
	require.Empty(t, added, "these are new. Pin them with: go test ./internal/contract -update")
}

func TestEveryTypeWithJSONIsPinned(t *testing.T) {
	today := describeFormats(t)
	for _, node := range sourceNodes(t) {
		declared, isType := node.(*ast.TypeSpec)
		if !isType {
			continue
		}
		fields, isStruct := declared.Type.(*ast.StructType)
		if isStruct && slices.ContainsFunc(fields.Fields.List, func(f *ast.Field) bool { return f.Tag != nil }) {
			require.True(t, today.structs[declared.Name.Name], "nothing leads to %s. If it is stored by itself, add it to otherRoots", declared.Name)
		}
	}
}

type formats struct {
	lines, structs map[string]bool
	visited        map[reflect.Type]bool
}

func describeFormats(t *testing.T) formats {
	f := formats{lines: map[string]bool{}, structs: map[string]bool{}, visited: map[reflect.Type]bool{}}
	for _, a := range Activities() {
		f.lines[fmt.Sprintf("activity %s takes %s, returns %s", a.Name, f.shape(a.Input), f.shape(a.Result))] = true
	}
	for root := range reflect.TypeFor[otherRoots]().Fields() {
		shape := f.shape(root.Type)
		if signal, isSignal := reflect.Zero(root.Type).Interface().(Signal); isSignal {
			f.lines[fmt.Sprintf("signal %s has %s", signal.SignalName(), shape)] = true
		}
	}
	for _, node := range sourceNodes(t) {
		if declared, ok := node.(*ast.GenDecl); ok && declared.Tok == token.CONST {
			f.addConstants(declared)
		}
	}
	return f
}

// addConstants pins the names of workflows, signals and annotations, the values of enums, and format numbers.
func (f formats) addConstants(declared *ast.GenDecl) {
	for _, s := range declared.Specs {
		constant := s.(*ast.ValueSpec)
		for i, value := range constant.Values {
			if literal, ok := value.(*ast.BasicLit); ok && literal.Value != `""` {
				f.lines[fmt.Sprintf("constant %s = %s", constant.Names[i], literal.Value)] = true
			}
		}
	}
}

// shape names a type as JSON sees it, and adds the lines of each struct in it.
func (f formats) shape(of reflect.Type) string {
	switch kind := of.Kind(); {
	case kind == reflect.Pointer:
		return "*" + f.shape(of.Elem())
	case of == reflect.TypeFor[json.RawMessage]():
		return "json"
	case of.Implements(reflect.TypeFor[json.Marshaler]()), of.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return of.String()
	case kind == reflect.Slice:
		return "[]" + f.shape(of.Elem())
	case kind == reflect.Map:
		return "map[" + f.shape(of.Key()) + "]" + f.shape(of.Elem())
	case kind != reflect.Struct:
		return kind.String()
	case of.NumField() == 0:
		return "nothing"
	}
	name := of.Name()
	if generic, argument, isGeneric := strings.Cut(name, "["); isGeneric {
		f.structs[generic], name = true, generic+"["+path.Ext(argument)[1:]
	}
	if strings.HasSuffix(of.PkgPath(), "/spec") {
		name = "spec." + name
	}
	if !f.visited[of] {
		f.visited[of], f.structs[name] = true, true
		f.addFields(name, of)
	}
	return name
}

func (f formats) addFields(name string, of reflect.Type) {
	for field := range of.Fields() {
		switch tag := field.Tag.Get("json"); {
		case field.Anonymous && tag == "":
			f.lines[fmt.Sprintf("type %s embeds %s", name, f.shape(field.Type))] = true
		case field.IsExported() && tag == "":
			f.lines[fmt.Sprintf("type %s has %s %s", name, field.Name, f.shape(field.Type))] = true
		case field.IsExported() && tag != "-":
			f.lines[fmt.Sprintf("type %s has %s %s", name, tag, f.shape(field.Type))] = true
		}
	}
}

// sourceNodes walks the package's source, less its tests.
func sourceNodes(t *testing.T) (nodes []ast.Node) {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		require.NoError(t, err)
		nodes = slices.AppendSeq(nodes, ast.Preorder(file))
	}
	return nodes
}
