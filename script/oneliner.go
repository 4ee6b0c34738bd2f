package script

// OneLiner makes a script whose user message is prompt, and which takes input
// as a skill does. It has no Path. Every error is an [*Error].
func OneLiner(prompt string) (*Script, error) {
	s := &Script{Name: "grsc -e <prompt>", src: &source{"-e", prompt}}
	if isBlank(prompt) {
		return nil, &Error{File: s.src.file, Msg: "the prompt is empty"}
	}
	err := s.readSkillUsage(field{}, field{})
	if err == nil {
		s.messages, err = s.compiler().messages(excerpt{}, excerpt{text: prompt})
	}
	if err != nil {
		return nil, err
	}
	s.appendsArgs = !s.messages.takesArgs()
	s.takesPipe = !s.ReadsStdin()
	return s, nil
}
