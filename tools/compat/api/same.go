package api

import (
	"go/types"
	"iter"
	"slices"
)

// same is [types.Identical] across two versions. It pairs the module's defined
// types as it meets them.
func (c *comparison) same(was, is types.Type) bool {
	is = types.Unalias(is)
	switch was := types.Unalias(was).(type) {
	case *types.Basic:
		is, ok := is.(*types.Basic)
		return ok && was.Kind() == is.Kind()
	case *types.Pointer:
		is, ok := is.(*types.Pointer)
		return ok && c.same(was.Elem(), is.Elem())
	case *types.Slice:
		is, ok := is.(*types.Slice)
		return ok && c.same(was.Elem(), is.Elem())
	case *types.Array:
		is, ok := is.(*types.Array)
		return ok && was.Len() == is.Len() && c.same(was.Elem(), is.Elem())
	case *types.Map:
		is, ok := is.(*types.Map)
		return ok && c.same(was.Key(), is.Key()) && c.same(was.Elem(), is.Elem())
	case *types.Chan:
		is, ok := is.(*types.Chan)
		return ok && was.Dir() == is.Dir() && c.same(was.Elem(), is.Elem())
	case *types.Signature:
		is, ok := is.(*types.Signature)
		sameType := func(a, b *types.Var) bool { return c.same(a.Type(), b.Type()) }
		return ok && was.Variadic() == is.Variadic() && c.sameTypeParams(was.TypeParams(), is.TypeParams()) &&
			pairwise(was.Params().Variables(), is.Params().Variables(), sameType) &&
			pairwise(was.Results().Variables(), is.Results().Variables(), sameType)
	case *types.Struct:
		is, ok := is.(*types.Struct)
		return ok && pairwise(was.Fields(), is.Fields(), func(a, b *types.Var) bool {
			return a.Name() == b.Name() && a.Embedded() == b.Embedded() && c.same(a.Type(), b.Type())
		})
	case *types.Interface:
		is, ok := is.(*types.Interface)
		return ok && pairwise(was.Methods(), is.Methods(), func(a, b *types.Func) bool { return a.Name() == b.Name() && c.same(a.Type(), b.Type()) }) &&
			(was.IsMethodSet() && is.IsMethodSet() || pairwise(was.EmbeddedTypes(), is.EmbeddedTypes(), c.same))
	case *types.Union:
		is, ok := is.(*types.Union)
		return ok && pairwise(was.Terms(), is.Terms(), func(a, b *types.Term) bool { return a.Tilde() == b.Tilde() && c.same(a.Type(), b.Type()) })
	case *types.TypeParam:
		is, ok := is.(*types.TypeParam)
		return ok && was.Index() == is.Index()
	case *types.Named:
		is, ok := is.(*types.Named)
		return ok && c.pair(was.Origin(), is.Origin()) && slices.EqualFunc(typeArguments(was), typeArguments(is), c.same)
	default:
		return false
	}
}

func (c *comparison) pair(was, is *types.Named) bool {
	if !c.before.declares(was) {
		return types.TypeString(was, nil) == types.TypeString(is, nil)
	}
	if c.successors[was] == nil && !c.taken[is] {
		c.successors[was], c.taken[is] = is, true
		c.paired = append(c.paired, was)
	}
	return c.successors[was] == is
}

// typeArguments of a generic declaration are its parameters, which is what a
// generic alias of it passes.
func typeArguments(t *types.Named) []types.Type {
	arguments := slices.Collect(t.TypeArgs().Types())
	if len(arguments) == 0 {
		for parameter := range t.TypeParams().TypeParams() {
			arguments = append(arguments, parameter)
		}
	}
	return arguments
}

func (c *comparison) sameTypeParams(was, is *types.TypeParamList) bool {
	return pairwise(was.TypeParams(), is.TypeParams(), func(a, b *types.TypeParam) bool {
		// A list of types that grows at its end still allows every earlier use.
		if old, now := listedTypes(a), listedTypes(b); len(old) > 0 && len(old) < len(now) {
			return c.same(types.NewUnion(old), types.NewUnion(now[:len(old)]))
		}
		return c.same(a.Constraint(), b.Constraint())
	})
}

// listedTypes returns A and B for a parameter that is declared as [T A | B].
func listedTypes(parameter *types.TypeParam) []*types.Term {
	if constraint, ok := parameter.Constraint().(*types.Interface); ok && constraint.IsImplicit() {
		if union, ok := constraint.EmbeddedType(0).(*types.Union); ok {
			return slices.Collect(union.Terms())
		}
	}
	return nil
}

func pairwise[T any](a, b iter.Seq[T], equal func(T, T) bool) bool {
	return slices.EqualFunc(slices.Collect(a), slices.Collect(b), equal)
}
