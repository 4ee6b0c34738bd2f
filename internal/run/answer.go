package run

import (
	"strings"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// takeAnswer acts on a turn that calls no tool.
func (r *run) takeAnswer(turn chat.Message) error {
	said := turn.Text.String()
	if r.reminded {
		return status.NoAnswer.Errorf("no verdict: the model did not call exit, even when reminded").
			WithHint("if the script is not meant to give a verdict, set predicate: false")
	}
	if mistake := r.accept(said); mistake != nil {
		advice, err := r.repair(mistake)
		r.askForFormat(true)
		r.reply(turn, advice)
		return err
	}
	switch {
	case r.Predicate:
		r.reminded = true
		r.askForFormat(false)
		r.reply(turn, "Now give your verdict: call the exit tool with its code.")
		return nil
	case isBlank(said) && !r.out.exact:
		return status.NoAnswer.Errorf("the model's answer is empty")
	}
	return r.finish(&exit{})
}

// accept makes text the answer, unless it is against the schema.
func (r *run) accept(text string) (mistake error) {
	if r.Schema != nil {
		if text, mistake = r.Schema.value(text); mistake != nil {
			return mistake
		}
	}
	if !isBlank(text) {
		r.answer = text
	}
	return nil
}

// acceptWithExit takes the text of a turn that calls exit, even if the call
// then needs a second try. After a reminder it is mostly a remark on the answer.
func (r *run) acceptWithExit(text string) (mistake error) {
	isValue := r.Schema != nil && strings.IndexAny(unfence(text), "{[") == 0
	if r.answer != "" && (isBlank(text) || r.reminded && !isValue) {
		return nil
	}
	r.answer = ""
	return r.accept(text)
}

// reply adds the model's turn, which providers refuse if blank, and a reply to it.
func (r *run) reply(turn chat.Message, text string) {
	if !isBlank(turn.Text.String()) {
		r.add(turn)
	}
	r.add(chat.Message{Role: chat.User, Text: chat.Text{text}})
}

// finish prints the answer and ends the run.
func (r *run) finish(end *exit) error {
	if err := r.print(r.answer); err != nil {
		return err
	}
	if r.Schema != nil && r.Stdout == nil {
		r.Account.note(func(report *Report) { report.Data = []byte(r.answer) })
	}
	return end
}

// print prints text, unless it was printed as it arrived.
func (r *run) print(text string) error {
	if r.streams() {
		return nil
	}
	return r.out.whole(text)
}

func (r *run) streams() bool { return r.Stream && r.Schema == nil }
