// A server with sessions, behind the ClearHandler that the manual asked for and a
// middleware that copies the request.
package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	gorilla "github.com/gorilla/context"
	"github.com/gorilla/sessions"

	"hunt/load"
)

var store = sessions.NewCookieStore([]byte("a key for a server on loopback"))

func greet(w http.ResponseWriter, r *http.Request) {
	session, err := store.Get(r, "visit")
	load.Check(err)
	if session.IsNew {
		_, _ = io.WriteString(w, "welcome")
	}
}

type arrival struct{}

func timed(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		next(w, r.WithContext(context.WithValue(r.Context(), arrival{}, time.Now())))
	}
}

func main() {
	server := httptest.NewServer(gorilla.ClearHandler(timed(greet)))
	token := "Bearer " + strings.Repeat("x", 3000)
	load.Run(4*time.Millisecond, func(int) {
		request, err := http.NewRequest("GET", server.URL, nil)
		load.Check(err)
		request.Header.Set("Authorization", token)
		response, err := server.Client().Do(request)
		load.Check(err)
		_, _ = io.Copy(io.Discard, response.Body)
		load.Check(response.Body.Close())
	})
}
