package lab

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
)

// Module calls a JavaScript function again and again in one Node process.
type Module struct {
	input  *json.Encoder
	output *json.Decoder
	// Close ends the process.
	Close func() error
}

// answerEachLine gives each line of JSON to the function answer, and writes what that returns as one.
const answerEachLine = `
import { createInterface } from 'node:readline'
for await (const line of createInterface({ input: process.stdin })) console.log(JSON.stringify(answer(JSON.parse(line))))`

// StartModule copies files into dir, and runs there a script that imports from them and defines the function answer.
func StartModule(ctx context.Context, dir string, files fs.FS, script string) (*Module, error) {
	node, err := Node(ctx)
	if err := errors.Join(err, os.CopyFS(dir, files)); err != nil {
		return nil, err
	}
	cmd := exec.Command(node, "--input-type=module", "--eval", script+answerEachLine)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return nil, err
	}
	stop := func() error { return errors.Join(input.Close(), cmd.Wait()) }
	return &Module{input: json.NewEncoder(input), output: json.NewDecoder(output), Close: stop}, nil
}

// Call passes one value as JSON, and decodes the answer.
func (m *Module) Call(argument, answer any) error {
	if err := m.input.Encode(argument); err != nil {
		return err
	}
	return m.output.Decode(answer)
}
