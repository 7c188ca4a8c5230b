package dump_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// browser drives one tab of a headless Chromium by its DevTools protocol, over a
// pair of pipes, with real mouse and key events.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	lastID   int
	session  string
	loaded   string // the loader of the last page to finish
}

type params map[string]any

func startBrowser(t *testing.T) *browser {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("starts a browser, and passes it pipes")
	}
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH, so the HTML report is not tested in a browser")
	}
	// Not t.TempDir, which fails the test if a child of the browser writes late.
	dataDir, err := os.MkdirTemp("", "allocprof-chromium")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dataDir) })
	cmd := exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-features=BackForwardCache", // so that Back loads a page anew, as it does from the handler
		"--remote-debugging-pipe", "--window-size=1300,1400", "--user-data-dir="+dataDir, "about:blank")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	pipe := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		return r, w
	}
	theirInput, commands := pipe()
	answers, theirOutput := pipe()
	defer theirInput.Close()
	defer theirOutput.Close()
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		commands.Close() // which tells it to quit
		answers.Close()
		stuck := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
		defer stuck.Stop()
		_ = cmd.Wait()
	})

	b := &browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Page.setLifecycleEventsEnabled", params{"enabled": true}, nil)
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	return b
}

// call sends a command and waits for its result. Any exception, error in the
// console or request for a resource that it meets on the way fails the test.
func (b *browser) call(method string, arguments params, result any) {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, b.session, method, arguments})
	if err == nil {
		_, err = b.commands.Write(append(command, 0))
	}
	if err != nil {
		b.t.Fatalf("%s: %v", method, err)
	}
	for {
		if id, answer := b.receive(); id == b.lastID {
			if result != nil {
				if err := json.Unmarshal(answer, result); err != nil {
					b.t.Fatalf("%s: %v", method, err)
				}
			}
			return
		}
	}
}

func (b *browser) receive() (id int, result json.RawMessage) {
	b.t.Helper()
	_ = b.answers.SetReadDeadline(time.Now().Add(3 * time.Minute))
	raw, err := b.reader.ReadBytes(0)
	if err != nil {
		b.t.Fatalf("reading from the browser: %v", err)
	}
	var message struct {
		ID            int
		Method        string
		Result, Error json.RawMessage
		Params        struct {
			Type, Name, LoaderID string
			Entry                struct{ Level string }
		}
	}
	if err := json.Unmarshal(raw[:len(raw)-1], &message); err != nil || message.Error != nil {
		b.t.Fatalf("the browser said %.2000s (%v)", raw, err)
	}
	fetches := message.Method == "Network.requestWillBeSent" && message.Params.Type != "Document"
	if fetches || message.Method == "Runtime.exceptionThrown" || message.Params.Entry.Level == "error" {
		b.t.Errorf("the page did this: %.2000s", raw)
	}
	if message.Method == "Page.lifecycleEvent" && message.Params.Name == "load" {
		b.loaded = message.Params.LoaderID
	}
	return message.ID, message.Result
}

func (b *browser) open(page string) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		b.t.Fatal(err)
	}
	b.navigate((&url.URL{Scheme: "file", Path: path}).String())
}

func (b *browser) navigate(address string) {
	b.t.Helper()
	var navigation struct{ LoaderID string }
	b.call("Page.navigate", params{"url": address}, &navigation)
	for b.loaded != navigation.LoaderID {
		b.receive()
	}
}

// back presses the Back button, and waits for the page before to load.
func (b *browser) back() {
	b.t.Helper()
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	b.call("Page.getNavigationHistory", nil, &history)
	left := b.loaded
	b.call("Page.navigateToHistoryEntry", params{"entryId": history.Entries[history.CurrentIndex-1].ID}, nil)
	for b.loaded == left {
		b.receive()
	}
}

// eval returns the value of a JavaScript expression, as a string.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, answer.ExceptionDetails)
	}
	return answer.Result.Value
}

// mouse sends events to the point [x, y] that an expression gives.
func (b *browser) mouse(point string, events ...string) {
	b.t.Helper()
	var x, y float64
	if _, err := fmt.Sscanf(b.eval(point), "%g,%g", &x, &y); err != nil {
		b.t.Fatalf("%s: %v", point, err)
	}
	for _, event := range events {
		b.call("Input.dispatchMouseEvent", params{"type": event, "x": x, "y": y, "button": "left", "clickCount": 1}, nil)
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.mouse(fmt.Sprintf(`(() => {
		const target = document.querySelector(%q);
		target.scrollIntoView({block: "nearest"});
		const {x, y, width, height} = target.getBoundingClientRect();
		return [x + width / 2, y + height / 2];
	})()`, selector), "mousePressed", "mouseReleased")
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	codes := map[string]int{"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
	for _, key := range keys {
		event := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": codes[key]}
		if key == "Enter" {
			event["text"] = "\r"
		} else if len(key) == 1 {
			event["text"] = key
		}
		b.call("Input.dispatchKeyEvent", event, nil)
		event["type"] = "keyUp"
		b.call("Input.dispatchKeyEvent", event, nil)
	}
}

func (b *browser) typeText(text string) {
	b.t.Helper()
	b.call("Input.insertText", params{"text": text}, nil)
}
