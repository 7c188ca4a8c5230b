package patch

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// place is one kind of spot in package runtime that gets a call or a field of
// ours. What is inserted holds no newline, so every line keeps its number.
type place struct {
	what   string // for the message when it is missing
	within string // the function or type that holds it; empty means any
	hint   string // text without which a file need not be parsed
	// atLeast is how often it occurs. 0 means exactly once.
	atLeast int
	edit    func(ast.Node) []insertion
}

type insertion struct {
	at   token.Pos
	text string
}

var places = []place{
	{
		what: "the calls of profilealloc in the allocator", hint: "profilealloc(", atLeast: 5,
		edit: func(n ast.Node) []insertion {
			// Beside the call, not around it: the runtime's own profile skips
			// a fixed number of frames.
			if !isCall(n, "profilealloc") {
				return nil
			}
			return []insertion{{n.Pos(), "if allocprofSample(c, span, x, typ) { "}, {n.End(), " }"}}
		},
	},
	{
		what: "the reuse of a tiny block", hint: "c.tiny = ", atLeast: 1,
		edit: func(n ast.Node) []insertion {
			branch, ok := n.(*ast.IfStmt)
			if !ok || !slices.ContainsFunc(branch.Body.List, func(s ast.Stmt) bool { return assignment(s) == "c.tiny = uintptr(x)" }) {
				return nil
			}
			return []insertion{{branch.Cond.Pos(), "("}, {branch.Cond.End(), ") && !allocprofSplitTiny"}}
		},
	},
	{
		// The allocator treats a type without pointers like none, and only
		// this way is the type known when package reflect grows a slice.
		what: "the allocation without a type in growslice", within: "growslice", hint: "func growslice(",
		edit: func(n ast.Node) []insertion {
			call, ok := n.(*ast.CallExpr)
			if !ok || types.ExprString(call) != "mallocgc(capmem, nil, false)" {
				return nil
			}
			return []insertion{{call.Args[1].Pos(), "et /* "}, {call.Args[1].End(), " */"}}
		},
	},
	after("profilealloc", "c.nextSample = nextSample()", "allocprofArm(c, c.nextSample)"),
	after("allocmcache", "c.nextSample = nextSample()", "allocprofRestart(c)"),
	after("gcSweep", "mheap_.sweepgen += 2", "allocprofNextCycle()"),
	after("sweep", "nalloc := uint16(s.countAlloc())", "allocprofSweep(s)"),
	after("newproc1", "newg.labels = mp.curg.labels", "newg.allocprof = mp.curg.allocprof"),
	after("gdestroy", "gp.labels = nil", "gp.allocprof = allocprofGoroutine{}"),
	{
		what: "the call of gcinit in schedinit", within: "schedinit", hint: "gcinit()",
		edit: func(n ast.Node) []insertion {
			if !isCall(n, "gcinit") {
				return nil
			}
			return []insertion{{n.End(), "; allocprofStartRecording()"}}
		},
	},
	{
		what: "the start of gcTrigger.test", within: "test", hint: "func (t gcTrigger) test() bool",
		edit: func(n ast.Node) []insertion {
			method, ok := n.(*ast.FuncDecl)
			if !ok || method.Recv == nil || types.ExprString(method.Recv.List[0].Type) != "gcTrigger" {
				return nil
			}
			return []insertion{{method.Body.Lbrace + 1, " if allocprofPostpones(t) { return false };"}}
		},
	},
	field("g", "allocprof allocprofGoroutine"),
	field("mcache", "allocprof allocprofCache"),
}

// untouched are the files whose calls of profilealloc are not ours to hook:
// templates that never run, and the arenas experiment.
var untouched = []string{"malloc_stubs", "arena"}

func after(function, statement, call string) place {
	return place{
		what: "`" + statement + "` in " + function, within: function, hint: statement,
		edit: func(n ast.Node) []insertion {
			if assignment(n) != statement {
				return nil
			}
			return []insertion{{n.End(), "; " + call}}
		},
	}
}

// field goes last, since the compiler knows the offsets of g's first fields.
func field(structName, declaration string) place {
	return place{
		what: "the struct " + structName, within: structName, hint: "type " + structName + " struct",
		edit: func(n ast.Node) []insertion {
			if spec, ok := n.(*ast.TypeSpec); ok {
				if body, ok := spec.Type.(*ast.StructType); ok {
					return []insertion{{body.Fields.Closing, declaration + " "}}
				}
			}
			return nil
		},
	}
}

func isCall(n ast.Node, function string) bool {
	statement, ok := n.(*ast.ExprStmt)
	return ok && strings.HasPrefix(types.ExprString(statement.X), function+"(")
}

// assignment returns the standard spelling of n if it assigns one value.
func assignment(n ast.Node) string {
	a, ok := n.(*ast.AssignStmt)
	if !ok || len(a.Lhs) != 1 {
		return ""
	}
	return types.ExprString(a.Lhs[0]) + " " + a.Tok.String() + " " + types.ExprString(a.Rhs[0])
}
