// Package api finds the changes to a module's exported API that can break a
// program written for an earlier version.
//
// It exists because apidiff takes a type that moved to another package, and left
// an alias, for a different type. Here a type is known by the exported names that
// lead to it, wherever it is declared.
package api

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Breaks describes each incompatible change to a declaration, field or method whose
// bare name is held. Like Go's own promise, it lets a struct gain fields, although
// that breaks a literal without field names.
func Breaks(before, after Module, held func(name string) bool) []string {
	c := &comparison{before: before, held: held, successors: map[*types.Named]*types.Named{}, taken: map[*types.Named]bool{}}
	// Types go first, so that names pair them before any use of them can.
	for _, wantTypes := range []bool{true, false} {
		for _, path := range slices.Sorted(maps.Keys(before.packages)) {
			scope := before.packages[path].Scope()
			for _, name := range scope.Names() {
				was := scope.Lookup(name)
				if _, isType := was.(*types.TypeName); was.Exported() && isType == wantTypes {
					c.object(was, after.packages[path])
				}
			}
		}
	}
	// Comparing a pair may find more pairs.
	for i := 0; i < len(c.paired); i++ {
		c.definition(c.paired[i], c.successors[c.paired[i]])
	}
	c.implementations()
	return c.breaks
}

type comparison struct {
	before Module
	held   func(name string) bool

	// successors pairs the module's defined types one to one: two that merge
	// would break a type switch.
	successors map[*types.Named]*types.Named
	taken      map[*types.Named]bool
	paired     []*types.Named

	breaks []string
}

func (c *comparison) report(name, format string, args ...any) {
	if c.held(name[strings.LastIndex(name, ".")+1:]) {
		c.breaks = append(c.breaks, name+": "+fmt.Sprintf(format, args...))
	}
}

func nameOf(o types.Object) string { return o.Pkg().Name() + "." + o.Name() }

func (c *comparison) requireSame(name string, was, is types.Type) {
	if !c.same(was, is) {
		c.report(name, "changed from %s to %s", types.TypeString(was, (*types.Package).Name), types.TypeString(types.Unalias(is), (*types.Package).Name))
	}
}

func (c *comparison) object(was types.Object, now *types.Package) {
	name := nameOf(was)
	if now == nil {
		c.report(name, "its package was removed")
		return
	}
	is := now.Scope().Lookup(was.Name())
	if is == nil {
		c.report(name, "removed")
		return
	}
	if reflect.TypeOf(was) != reflect.TypeOf(is) {
		c.report(name, "is another kind of declaration")
		return
	}
	c.requireSame(name, was.Type(), is.Type())
	if was, ok := was.(*types.Const); ok {
		from, to := was.Val(), is.(*types.Const).Val()
		if from.Kind() != to.Kind() || constant.Compare(from, token.NEQ, to) {
			c.report(name, "value changed from %s to %s", from.ExactString(), to.ExactString())
		}
	}
}

func (c *comparison) definition(was, is *types.Named) {
	name := nameOf(was.Obj())
	if !c.sameTypeParams(was.TypeParams(), is.TypeParams()) {
		c.report(name, "type parameters changed")
	}
	if types.Comparable(was) && !types.Comparable(is) {
		c.report(name, "is no longer comparable")
	}
	c.methods(name, was, is)

	switch old := was.Underlying().(type) {
	case *types.Struct:
		if _, ok := is.Underlying().(*types.Struct); ok {
			c.fields(name, was, is)
			return
		}
	case *types.Interface:
		if now, ok := is.Underlying().(*types.Interface); ok && old.IsMethodSet() && now.IsMethodSet() {
			c.addedMethods(name, old, now)
			return
		}
	}
	c.requireSame(name, was.Underlying(), is.Underlying())
}

func (c *comparison) methods(name string, was, is *types.Named) {
	onValue, nowOnValue, nowOnPointer := types.NewMethodSet(was), types.NewMethodSet(is), types.NewMethodSet(types.NewPointer(is))
	all := onValue
	if !types.IsInterface(was) {
		all = types.NewMethodSet(types.NewPointer(was))
	}
	for selection := range all.Methods() {
		method := selection.Obj()
		if !method.Exported() {
			continue
		}
		now := nowOnValue.Lookup(nil, method.Name())
		if now == nil && onValue.Lookup(nil, method.Name()) == nil {
			now = nowOnPointer.Lookup(nil, method.Name())
		}
		if now == nil {
			c.report(name+"."+method.Name(), "removed, or now needs a pointer")
			continue
		}
		c.requireSame(name+"."+method.Name(), method.Type(), now.Obj().Type())
	}
}

func (c *comparison) addedMethods(name string, was, is *types.Interface) {
	if sealed(was) {
		return
	}
	for method := range is.Methods() {
		if types.NewMethodSet(was).Lookup(method.Pkg(), method.Name()) == nil {
			c.report(name, "users implement it, and it gained %s", method.Name())
		}
	}
}

func sealed(t *types.Interface) bool {
	return slices.ContainsFunc(slices.Collect(t.Methods()), func(m *types.Func) bool { return !m.Exported() })
}

func (c *comparison) fields(name string, was, is *types.Named) {
	for _, fieldName := range fieldNames(was, map[types.Type]bool{}) {
		field, path, _ := types.LookupFieldOrMethod(was, true, nil, fieldName)
		if _, selectable := field.(*types.Var); !selectable {
			continue
		}
		label := name + "." + fieldName
		now, nowPath, _ := types.LookupFieldOrMethod(is, true, nil, fieldName)
		if _, selectable := now.(*types.Var); !selectable {
			c.report(label, "removed")
			continue
		}
		c.requireSame(label, field.Type(), now.Type())
		switch {
		case len(path) > 1:
		case len(nowPath) > 1:
			c.report(label, "moved to an embedded struct, so a literal cannot name it")
		case jsonTag(was, path[0]) != jsonTag(is, nowPath[0]):
			c.report(label, "its JSON tag changed")
		}
	}
}

func jsonTag(t *types.Named, field int) string {
	return reflect.StructTag(t.Underlying().(*types.Struct).Tag(field)).Get("json")
}

// fieldNames lists exported fields, those of embedded structs included.
func fieldNames(t types.Type, seen map[types.Type]bool) (names []string) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	fields, ok := t.Underlying().(*types.Struct)
	if !ok || seen[fields] {
		return nil
	}
	seen[fields] = true
	for field := range fields.Fields() {
		if field.Exported() {
			names = append(names, field.Name())
		}
		if field.Embedded() {
			names = append(names, fieldNames(field.Type(), seen)...)
		}
	}
	return names
}

// implementations covers the unexported methods, which nothing else compares.
func (c *comparison) implementations() {
	for _, contract := range c.paired {
		if methods, ok := contract.Underlying().(*types.Interface); !ok || !sealed(methods) {
			continue
		}
		for _, was := range c.paired {
			is, now := c.successors[was], c.successors[contract]
			if (types.AssignableTo(was, contract) && !types.AssignableTo(is, now)) ||
				(types.AssignableTo(types.NewPointer(was), contract) && !types.AssignableTo(types.NewPointer(is), now)) {
				c.report(nameOf(was.Obj()), "no longer implements %s", nameOf(contract.Obj()))
			}
		}
	}
}
