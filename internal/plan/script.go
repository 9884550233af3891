package plan

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script returns a command for bash that fails as soon as one of its lines does. `set -e` would miss a line that
// starts with ! or holds &&, and would change the meaning of a semicolon within a line.
func Script(command string) string {
	command = strings.ReplaceAll(strings.TrimSpace(command), "\r\n", "\n")
	if !strings.Contains(command, "\n") {
		return command
	}
	file, err := parseShell(command)
	if err != nil {
		// Either bash refuses it too, or it is PowerShell's.
		return "set -e\n" + command
	}
	file.Stmts = guardLines(file.Stmts, "exit")
	var script strings.Builder
	_ = syntax.NewPrinter().Print(&script, file) // a Builder takes every write
	return script.String()
}

func parseShell(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command), "")
}

// guards are shared by all scripts, and never changed.
var guards = map[string]*syntax.Stmt{"exit": guard("exit"), "return": guard("return")}

func guard(leave string) *syntax.Stmt {
	file, _ := parseShell("case $? in 0) ;; *) " + leave + " ;; esac") // it is good bash
	return file.Stmts[0]
}

// guardLines follows the last statement of each line with one that leaves, by exit or return, if it failed.
func guardLines(statements []*syntax.Stmt, leave string) (guarded []*syntax.Stmt) {
	for i, statement := range statements {
		isLast := i == len(statements)-1
		endsLine := isLast || statements[i+1].Pos().Line() > statement.End().Line()
		guardWithin(statement, leave)
		guarded = append(guarded, statement)
		if endsLine {
			guarded = append(guarded, guards[leave])
		}
	}
	return guarded
}

// guardWithin goes into the bodies of a statement of several lines. It leaves alone whatever is asked and not
// required to succeed: a condition, a negation, and the left of || or of a pipe.
func guardWithin(statement *syntax.Stmt, leave string) {
	if statement.Negated || statement.Pos().Line() == statement.End().Line() {
		return
	}
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		command.Stmts = guardLines(command.Stmts, leave)
	case *syntax.Subshell:
		command.Stmts = guardLines(command.Stmts, "exit")
	case *syntax.ForClause:
		command.Do = guardLines(command.Do, leave)
	case *syntax.WhileClause:
		command.Do = guardLines(command.Do, leave)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			branch.Then = guardLines(branch.Then, leave)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			item.Stmts = guardLines(item.Stmts, leave)
		}
	case *syntax.FuncDecl:
		guardWithin(command.Body, "return")
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt {
			guardWithin(command.X, leave)
		}
		guardWithin(command.Y, leave)
	}
}

// Calls lists the words of each program that a command runs, as far as they are written out.
func Calls(command string) (calls [][]string) {
	file, err := parseShell(command)
	if err != nil {
		return [][]string{strings.Fields(command)}
	}
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, strings.Trim(command[word.Pos().Offset():word.End().Offset()], `"'`))
		}
		calls = append(calls, words)
	}
	return calls
}
