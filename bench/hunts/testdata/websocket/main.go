// Short tunnels over WebSocket, each with a deadline of an hour and a context that
// carries its client's details.
package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"nhooyr.io/websocket"

	"hunt/load"
)

type clientKey struct{}

type client struct{ certificates []byte }

func serve(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	load.Check(err)
	ctx := context.WithValue(context.Background(), clientKey{}, &client{make([]byte, 16<<10)})
	tunnel := websocket.NetConn(ctx, socket, websocket.MessageBinary)
	defer tunnel.Close()
	load.Check(tunnel.SetDeadline(time.Now().Add(time.Hour)))
	_, _ = io.Copy(io.Discard, tunnel)
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(serve))
	options := &websocket.DialOptions{HTTPClient: server.Client(), CompressionMode: websocket.CompressionDisabled}
	load.Run(15*time.Millisecond, func(int) {
		socket, response, err := websocket.Dial(context.Background(), server.URL, options)
		load.Check(err)
		if response.Body != nil {
			_ = response.Body.Close()
		}
		_ = socket.Close(websocket.StatusNormalClosure, "")
	})
}
