package console

import (
	"bufio"
	"io"
	"os"
	"strings"
	"time"
)

// Ask puts a yes-or-no question to the user, on the terminal that open gives,
// so that stdin stays the script's. Unless somebody is there to see it, it
// asks nothing.
func (c *Console) Ask(open func() (io.ReadCloser, error), question string) (yes, asked bool) {
	keyboard := c.keyboard(open)
	if keyboard == nil {
		return false, false
	}
	defer keyboard.Close()
	c.asking.Lock()
	defer c.asking.Unlock()
	discardTypeAhead(keyboard)
	c.stderr.write("grsc: "+c.secrets.Redact(question)+" [y/N] ", plain)
	answer, err := bufio.NewReader(keyboard).ReadString('\n')
	if err != nil {
		return false, false
	}
	c.mu.Lock()
	c.midLine = nil // the terminal has echoed the newline
	c.mu.Unlock()
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", true
}

// CanAsk reports whether Ask would ask.
func (c *Console) CanAsk(open func() (io.ReadCloser, error)) bool {
	keyboard := c.keyboard(open)
	return keyboard != nil && keyboard.Close() == nil
}

func (c *Console) keyboard(open func() (io.ReadCloser, error)) io.ReadCloser {
	if !c.stderr.terminal || !inForeground(c.stderr.w) {
		return nil
	}
	keyboard, err := open()
	if err != nil {
		return nil
	}
	return keyboard
}

// discardTypeAhead keeps what was typed before a question from answering it.
func discardTypeAhead(keyboard io.Reader) {
	if f, ok := keyboard.(*os.File); ok && f.SetReadDeadline(time.Now().Add(5*time.Millisecond)) == nil {
		io.Copy(io.Discard, f)
		f.SetReadDeadline(time.Time{})
	}
}
