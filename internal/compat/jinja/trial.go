package jinja

import (
	"context"
	"errors"
	"slices"
	"sort"
	"strings"
)

// mostFailures bounds those of one trial.
const mostFailures = 20

// Trial is the outcome of a render in which some values are placeholders.
type Trial struct {
	// Text is whole only if Finished. An undefined value is printed as a placeholder.
	Text     string
	Finished bool
	Failures []Failure
	// Guessed says that a placeholder has decided a branch or a loop, so the real text may differ.
	Guessed bool

	// marks are in order of offset.
	marks []mark
}

// Failure is an error of a trial.
type Failure struct {
	*Error
	// Doubtful says that the real values might not bring it about.
	Doubtful bool
}

// mark says where the text from an offset on comes from.
type mark struct {
	offset, line int
	// literal text has its line breaks from the template.
	literal bool
}

// trial is the state of a Trial under way.
type trial struct {
	Trial
	// placeholders says that the template has been given one.
	placeholders bool
	// guessing counts the guessed branches and loops that are running.
	guessing int
	// unsure says that a guess may have reached a variable.
	unsure bool
	// captures counts the blocks whose text is being collected, the template itself first.
	captures int
}

// Try is Render for a template whose functions may return Run.Placeholder.
func (t *Template) Try(ctx context.Context, vars Vars, host any) *Trial {
	r := &Run{Host: host, ctx: ctx, trial: &trial{}}
	text, err := r.Nested(t, vars)
	if failure, failed := errors.AsType[*Error](err); failed {
		r.noteFailure(failure)
	}
	r.trial.Text, r.trial.Finished = text, err == nil
	return &r.trial.Trial
}

// LineOf returns the line of the template that the text at an offset comes from.
func (t *Trial) LineOf(offset int) int {
	offset = min(offset, len(t.Text)-1)
	after := sort.Search(len(t.marks), func(i int) bool { return t.marks[i].offset > offset })
	if after == 0 {
		return 1
	}
	from := t.marks[after-1]
	if !from.literal {
		return from.line
	}
	return from.line + strings.Count(t.Text[from.offset:offset], "\n")
}

// mark notes where the text that is written next comes from. It drops the marks of
// text that has been taken out again.
func (r *Run) mark(literal bool) {
	t := r.trial
	if t == nil {
		return
	}
	for len(t.marks) > 0 && t.marks[len(t.marks)-1].offset >= len(r.out) {
		t.marks = t.marks[:len(t.marks)-1]
	}
	t.marks = append(t.marks, mark{offset: len(r.out), line: r.line, literal: literal})
}

func (r *Run) noteFailure(e *Error) {
	t := r.trial
	isKnown := slices.ContainsFunc(t.Failures, func(f Failure) bool { return f.Line == e.Line && f.Message == e.Message })
	if !isKnown && len(t.Failures) < mostFailures {
		t.Failures = append(t.Failures, Failure{Error: e, Doubtful: t.guessing > 0 || t.unsure || t.Guessed && r.mutated})
	}
}

// printable lets a trial go on past an undefined value, to find the next one too.
func (r *Run) printable(v any) any {
	u, isUndefined := v.(*undefined)
	if r.trial == nil || !isUndefined || !u.strict || r.nested {
		return v
	}
	e := u.failure()
	e.Line = r.line
	r.noteFailure(e)
	return r.Placeholder()
}

// guess runs a statement's body that a placeholder has chosen. After a failure the
// count stays up, which makes that failure doubtful.
func (r *Run) guess(s *stmt, run func()) {
	t := r.trial
	t.Guessed = true
	t.unsure = t.unsure || t.captures > 1 || assigns(s)
	t.guessing++
	run()
	t.guessing--
}

// guessBranch runs the first of the branches that does not end in a tag such as raise_error.
func (r *Run) guessBranch(s *stmt, branches []branch, f *frame) {
	r.guess(s, func() {
		i := slices.IndexFunc(branches, func(b branch) bool { return !slices.ContainsFunc(b.body, r.isTag) })
		if i >= 0 {
			r.execAll(branches[i].body, f)
		}
	})
}

func (r *Run) isTag(s *stmt) bool {
	if s.kind != stmtCall {
		return false
	}
	fn, isFunc := s.value.operands[0].value.(*Func)
	return isFunc && r.env.Tags[fn.name] != nil
}

// assigns reports whether a statement may change a variable for those after it.
func assigns(s *stmt) bool {
	if s.kind == stmtSet || s.kind == stmtSetBlock || s.kind == stmtMacro {
		return true
	}
	inBlock := func(b *block) bool { return b != nil && slices.ContainsFunc(b.body, assigns) }
	inBranch := func(b branch) bool { return slices.ContainsFunc(b.body, assigns) }
	return inBlock(s.inner) || inBlock(s.otherwise) || slices.ContainsFunc(s.branches, inBranch)
}
