package shell

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/internal/launch"
)

// maxStages is the longest pipeline that is started without the shell.
const maxStages = 8

// starter runs a program on its standard input, output and error.
type starter func(launch.Spec, ...*os.File) (*launch.Process, error)

// pipeline is the programs that were started for one command, each feeding the next. Mostly there is one.
type pipeline []*launch.Process

// startPipeline runs a command. Plain programs joined by | are started directly, and anything else by the shell.
func startPipeline(start starter, command Command, input, output *os.File) (started pipeline, err error) {
	stages := plainStages(command)
	if stages == nil {
		program, err := start(throughShell(command), input, output, output)
		return pipeline{program}, err
	}
	// The pipes come first, so that a lack of descriptors does not leave half a command run.
	inputs, outputs := []*os.File{input}, []*os.File{}
	for range stages[1:] {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		defer writer.Close()
		inputs, outputs = append(inputs, reader), append(outputs, writer)
	}
	outputs = append(outputs, output)
	for i, stage := range stages {
		program, err := start(stage, inputs[i], outputs[i], output)
		if err != nil { // the shell deals with it, or reports it in its usual words
			command.Line = strings.Join(stage.Args, " ")
			program, err = start(throughShell(command), inputs[i], outputs[i], output)
		}
		if err != nil {
			started.Kill()
			return nil, err
		}
		started = append(started, program)
	}
	return started, nil
}

// plainStages returns a command's programs, or nil if it needs the shell.
func plainStages(command Command) (stages []launch.Spec) {
	lines := strings.Split(command.Line, "|")
	if len(lines) > maxStages || len(lines) > 1 && command.Terminal { // a terminal belongs to one session
		return nil
	}
	for _, command.Line = range lines {
		stage, plain := withoutShell(command)
		if !plain {
			return nil
		}
		stages = append(stages, stage)
	}
	return stages
}

func (p pipeline) PID() int { return p[len(p)-1].PID }

// Wait waits for every program and, like the shell, gives the exit of the last.
func (p pipeline) Wait() Exit {
	var last launch.Exit
	for _, program := range p {
		last = program.Wait()
	}
	return Exit{Code: last.Code, Signal: last.Signal}
}

func (p pipeline) Lingering() bool { return slices.ContainsFunc(p, (*launch.Process).Lingering) }

func (p pipeline) Kill() {
	var killing sync.WaitGroup
	for _, program := range p {
		killing.Go(program.Kill)
	}
	killing.Wait()
}
