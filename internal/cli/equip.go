package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/tools"
)

// equip gives p the read and run tools where it is due them, and a note that
// tells the model what it has. Only the user's options grant a command.
func (p *program) equip() {
	s, sc := p.session, p.script
	var (
		dir    string
		folder tools.Folder
		notes  []string
	)
	if sc.HasFolder() {
		dir = sc.Dir()
		folder = tools.Survey(dir, filepath.Base(sc.Path))
	}
	if folder.HasFiles && !p.settings.NoTools {
		p.tools = append(p.tools, tools.Read(dir))
		notes = append(notes, "This skill's folder is "+dir+". The read tool reads and lists its files, and nothing outside it.")
	}

	wantsPrograms := folder.HasScripts || sc.WantsPrograms
	commands := tools.Commands{Grants: tools.ParseGrants(s.settings.Allow), BeforeStart: s.OwnChildren, Running: &s.running}
	attended := s.called != nil && s.settings.Each == settings.NoBatch // neither a server nor a batch asks
	if wantsPrograms && attended && s.player == nil && s.console.CanAsk(s.OpenTerminal) {
		commands.Ask = s.ask
	}
	wasAsked := wantsPrograms && s.player != nil && slices.Contains(s.player.Offered(), "run")
	switch {
	case (len(commands.Grants) > 0 || commands.Ask != nil || wasAsked) && !p.settings.NoTools:
		commands.Environ = s.commandEnviron(sc.Requires.Env)
		p.tools = append(p.tools, s.onTape(commands.Tool())...)
		if folder.HasFiles {
			notes = append(notes, "The run tool starts in the user's working directory, so give it the skill's files by their full paths.")
		}
	case wantsPrograms:
		notes = append(notes, "You cannot run programs here. If the task needs one, say so, and do not make up its output.")
	}
	p.note = strings.Join(notes, "\n")
}
