package cli

import (
	"path/filepath"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/completion"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/script"
)

const completionHelp = `Print the code that makes a shell complete grsc's options on Tab. With scripts,
print that for their own options and commands instead.

Usage:
  grsc completion (bash | zsh | fish) [<script>...]`

func (c *command) completion(args docopt.Values) error {
	commands, err := commandsToComplete(args["<script>"].Words)
	if err != nil {
		return err
	}
	shell := "bash"
	for _, other := range []string{"zsh", "fish"} {
		if args[other].Count > 0 {
			shell = other
		}
	}
	return run.Print(c.console.Stdout(), completion.For(shell, commands))
}

// commandsToComplete describes the scripts at paths, or with none grsc itself.
func commandsToComplete(paths []string) ([]completion.Command, error) {
	if len(paths) == 0 {
		return []completion.Command{describeSelf()}, nil
	}
	var commands []completion.Command
	for _, path := range paths {
		sc, err := script.Load(path)
		if err != nil {
			return nil, err
		}
		// A shell knows the file's name, not the one that the script gives itself.
		commands = append(commands, completion.Command{Name: filepath.Base(path), Params: sc.Params()})
	}
	return commands, nil
}

func describeSelf() completion.Command {
	return completion.Command{
		Name:   "grsc",
		Params: append(settings.Params(), docopt.Param{Key: "--version", Role: docopt.Option, Description: "show the version"}),
		Subcommands: []completion.Command{
			{Name: "-e", Help: "run the next word as a prompt"},
			describeSubcommand("check", "find mistakes in scripts", checkHelp),
			describeSubcommand("completion", "print Tab completion for a shell", completionHelp),
			{Name: "serve", Help: "offer scripts as MCP tools", Params: settings.Params()},
			describeSubcommand("test", "run recorded cases", testHelp),
			describeSubcommand("trust", "approve this directory's configuration", trustHelp),
		},
	}
}

func describeSubcommand(name, summary, help string) completion.Command {
	// The help is a constant that parses, and its first parameter is the name.
	usage, _ := docopt.Parse(help)
	return completion.Command{Name: name, Help: summary, Params: usage.Params()[1:]}
}
